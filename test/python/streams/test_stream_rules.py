"""Each kind of op along time. One model holds several, since compiling takes the time."""

import math

import pytest
import torch
import torch.nn.functional as F
from export_checks import Wrap, assert_same
from stream_checks import as_stream, assert_prompt, assert_streams, in_chunks
from torch import nn

import rnnexport


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def recordings(*lengths):
    return [torch.randn(2, 3, length) for length in lengths or (1, 2, 3, 4, 7, 12, 45)]


def check(model, lookahead):
    compiled = as_stream(model, torch.randn(2, 3, 50))
    assert_streams(compiled, model, recordings())
    assert_prompt(compiled, model, torch.randn(2, 3, 40))
    assert compiled.lookahead == lookahead
    return compiled


def test_windows():
    def forward(m, x):
        return (
            m.strided(x),
            m.sparse(x),
            F.avg_pool1d(x, 3, 1, 1, count_include_pad=False),
            F.max_pool1d(x, 3, 2, 1, ceil_mode=True),
            F.pad(x, (3, 0)).unfold(2, 4, 3),
        )

    strided = nn.Conv1d(3, 4, 3, stride=2, padding=4, dilation=4)
    check(Wrap(forward, strided=strided, sparse=nn.Conv1d(3, 2, 1, stride=3)), lookahead=4)


def test_upsampling():
    def forward(m, x):
        return (
            m.overlapping(x),
            m.dilated(x),
            F.interpolate(x, scale_factor=3),
            F.interpolate(x, scale_factor=2, mode="linear"),
            torch.stack([x, -x], 3).flatten(2),
        )

    overlapping = nn.ConvTranspose1d(3, 2, 5, stride=2, padding=2, output_padding=1)
    dilated = nn.ConvTranspose1d(3, 2, 2, dilation=2)
    check(Wrap(forward, overlapping=overlapping, dilated=dilated), lookahead=2)


def test_slices_pads_and_joins():
    def forward(_, x):
        marked, woven = x.clone(), x.new_zeros(2, 3, 2 * x.size(2))
        marked[:, 0, 0], marked[:, 1, -1] = 1, 2
        woven[..., ::2], woven[..., 1::2] = x, -x
        return (
            marked,
            woven,
            x[..., 2::3],
            x.diff(prepend=x[..., :1]),
            F.pad(x, (1, 2), value=3),
            F.pad(x, (2, 3), "replicate"),
            x - x[..., :4].mean(2, keepdim=True),
        )

    check(Wrap(forward), lookahead=3)


def test_running_sums_and_positions():
    def forward(m, x):
        positions = torch.arange(x.size(2))
        return x.cumsum(2) / (positions + 1), x.logcumsumexp(2), x + m.table(positions).T

    compiled = check(Wrap(forward, table=nn.Embedding(100, 3)), lookahead=0)
    compiled(torch.randn(2, 3, 100))
    with pytest.raises(rnnexport.InputError):
        compiled(torch.randn(2, 3, 1))


def test_an_output_without_time_has_its_value_so_far():
    def forward(m, x):
        _, (h, c) = m.lstm(x.permute(2, 0, 1))
        return (
            h,
            c,
            x.mean(2),
            x.max(2),
            x.logsumexp(2),
            x.var(2, correction=0),
            x @ x.mT,
            x[..., -1],
        )

    model, x = Wrap(forward, lstm=nn.LSTM(3, 4)), torch.randn(2, 3, 30)
    compiled = as_stream(model, x)
    for start, end in [(0, 1), (1, 2), (2, 2), (2, 9), (9, 10), (10, 30)]:
        assert_same(compiled(x[..., start:end]), model(x[..., :end]))
    assert_same(compiled.flush(), model(x))
    assert_streams(compiled, model, recordings())


def test_loops_over_time():
    def forward(m, x):
        state, written = None, torch.zeros_like(x)
        for t, frame in enumerate(x.unbind(2)):
            state = m.cell(frame, state)
            written[..., t] = state
        filtered = x.clone()
        for t in range(2, x.size(2)):
            filtered[..., t] += 0.5 * filtered[..., t - 1] - 0.2 * filtered[..., t - 2]
        smooth = [x[..., max(0, t - 2) : t + 3].mean(2) for t in range(x.size(2))]
        return written, state, filtered, torch.stack(smooth)

    check(Wrap(forward, cell=nn.GRUCell(3, 3)), lookahead=2)


def in_blocks(next_state):
    def forward(m, x):
        state, pieces = (m.h.expand(-1, len(x), -1), m.c.expand(-1, len(x), -1)), []
        for start in range(0, x.size(2), 16):
            piece, state = m.lstm(x[..., start : start + 16].mT, state)
            state = next_state(*state)
            pieces.append(piece)
        return torch.cat(pieces, 1)

    first = {name: nn.Parameter(torch.randn(2, 1, 4)) for name in "hc"}
    return Wrap(forward, lstm=nn.LSTM(3, 4, 2, batch_first=True), **first)


def test_a_layer_that_is_fed_in_blocks_waits_for_none():
    model = in_blocks(lambda h, c: (h, c))
    compiled = as_stream(model, torch.randn(2, 3, 50), dynamic_shapes=({0: "B", 2: "T"},))
    assert_streams(compiled, model, [*recordings(1, 16, 45), torch.randn(3, 3, 17)])
    assert compiled.lookahead == 0


def test_blocks_that_change_the_state_between_them_are_not_merged():
    model = in_blocks(lambda h, c: (c, h))
    assert_streams(as_stream(model, torch.randn(2, 3, 50)), model, recordings(1, 16, 45))


def test_a_short_recording_is_padded_before_its_reflection():
    def forward(m, x):
        missing = 0
        if x.size(2) <= 4:
            missing = 5 - x.size(2)
            x = F.pad(x, (0, missing))
        x = F.pad(x, (4, 0), "reflect")
        return m.conv(x[..., : x.size(2) - missing])

    check(Wrap(forward, conv=nn.Conv1d(3, 2, 5)), lookahead=4)


def test_frames_by_a_table_of_positions():
    def forward(m, x):
        table = torch.arange(x.size(2)).unfold(0, 4, 2).contiguous().view(-1)
        frames = m.mix(x.index_select(2, table).unflatten(2, (-1, 4)))
        column = F.fold(frames.mT.flatten(1, 2), (x.size(2), 1), (4, 1), stride=(2, 1))
        return torch.zeros_like(x).index_add(2, table, frames.flatten(2)), column

    check(Wrap(forward, mix=nn.Linear(4, 4)), lookahead=3)


def test_a_delay_line_that_is_assigned_to_waits_for_nothing():
    def forward(_, x):
        echo = torch.zeros_like(x)
        echo[..., 30:] = x[..., :-30]
        return x + echo

    check(Wrap(forward), lookahead=0)


def test_a_length_as_an_output():
    def forward(m, x):
        y = m.conv(x)
        return y, torch.tensor(y.size(2))

    model = Wrap(forward, conv=nn.Conv1d(3, 2, 5, 2))
    compiled = as_stream(model, torch.randn(2, 3, 50))
    assert [int(compiled(torch.randn(2, 3, size))[1]) for size in (5, 1, 1, 1)] == [1, 1, 2, 2]
    assert int(compiled.flush()[1]) == 2


def test_skips_are_cropped_by_length():
    def forward(m, x):
        length = x.size(2)
        padded = F.pad(x, (0, max(math.ceil((length - 4) / 2), 0) * 2 + 4 - length))
        return x + m.up(m.down(padded).tanh())[..., :length]

    check(Wrap(forward, down=nn.Conv1d(3, 4, 4, 2), up=nn.ConvTranspose1d(4, 3, 4, 2)), lookahead=3)


def test_time_folded_into_a_batch_that_differs_between_recordings():
    def forward(m, x):
        batch, steps, bands, width = x.shape
        x = x + m.across(x.reshape(-1, bands, width))[0].reshape(x.shape)
        y = m.along(x.transpose(1, 2).reshape(batch * bands, steps, width))[0]
        return y.reshape(batch, bands, steps, width)

    across = nn.GRU(4, 2, batch_first=True, bidirectional=True)
    model = Wrap(forward, across=across, along=nn.GRU(4, 4, batch_first=True))
    compiled = as_stream(model, torch.randn(2, 9, 5, 4), dynamic_shapes=({0: "B", 1: "T"},))
    assert_streams(
        compiled, model, [torch.randn(b, t, 5, 4) for b, t in [(3, 11), (1, 1), (2, 30)]]
    )
    assert compiled.lookahead == 0


def test_attention_within_blocks_at_any_batch():
    def forward(m, x):
        batch, steps, width = x.shape
        blocks = F.pad(x, (0, 0, 0, -steps % 4)).reshape(-1, 4, width)
        return m.attention(blocks, blocks, blocks)[0].reshape(batch, -1, width)[:, :steps]

    model = Wrap(forward, attention=nn.MultiheadAttention(6, 2, batch_first=True))
    compiled = as_stream(model, torch.randn(2, 9, 6), dynamic_shapes=({0: "B", 1: "T"},))
    assert_streams(compiled, model, [torch.randn(b, t, 6) for b, t in [(3, 11), (1, 1), (2, 16)]])
    assert compiled.lookahead == 3


def test_long_histories_wrap_around():
    def forward(m, x):
        return x + m.conv(F.pad(x, (600, 0))) + F.pad(x, (1000, 0))[..., : x.size(2)]

    model = Wrap(forward, conv=nn.Conv1d(16, 16, 3, dilation=300))
    compiled, x = as_stream(model, torch.randn(1, 16, 50)), torch.randn(1, 16, 4321)
    patterns = [1], [299, 0, 301, 1, 1, 7], [1, 1500, 599, 600, 601]
    assert_streams(compiled, model, [x, x[..., :700], x[..., :5]], patterns=patterns)

    for chunk in x.split(100, 2):
        compiled(chunk)
    assert sum(part.nbytes for part in compiled.state_dict().values()) < 2 * 1600 * 16 * 4


def test_a_long_history_follows_the_batch_of_each_recording():
    model = Wrap(lambda m, x: m.conv(F.pad(x, (600, 0))), conv=nn.Conv1d(16, 4, 3, dilation=300))
    compiled = as_stream(model, torch.randn(2, 16, 50), dynamic_shapes=({0: "B", 2: "T"},))
    waves = [torch.randn(batch, 16, 1300) for batch in (1, 3, 2)]
    assert_streams(compiled, model, waves, patterns=[[1], [299, 0, 301, 1, 7]])


def test_the_spectrum_of_one_channel_at_any_batch():
    def forward(m, x):
        return torch.stft(x[:, 0], 16, 4, window=m.window, return_complex=True).abs()

    model = Wrap(forward, window=nn.Buffer(torch.hann_window(16)))
    compiled = as_stream(model, torch.randn(2, 3, 50), dynamic_shapes=({0: "B", 2: "T"},))
    assert_streams(compiled, model, [torch.randn(3, 3, 9), torch.randn(1, 3, 45)])


def test_a_mel_spectrogram_before_a_gru():
    """The ops are those of torchaudio's MelSpectrogram."""

    def forward(m, wave):
        rows = wave.reshape(-1, wave.size(-1))
        spectrum = torch.stft(rows, 100, 40, 80, m.window, return_complex=True)
        power = spectrum.reshape(wave.shape[:-1] + spectrum.shape[-2:]).abs().pow(2.0)
        mel = torch.matmul(power.transpose(-1, -2), m.filters).transpose(-1, -2)
        return m.gru(mel.log1p().mT)[0]

    window, filters = nn.Buffer(torch.hann_window(80)), nn.Buffer(torch.rand(51, 8))
    model = Wrap(forward, window=window, filters=filters, gru=nn.GRU(8, 5, batch_first=True))
    compiled = as_stream(model, torch.randn(2, 400), axis=1)
    assert_streams(compiled, model, [torch.randn(2, length) for length in (51, 80, 777)])
    assert_prompt(compiled, model, torch.randn(2, 220))
    assert (compiled.lookahead, compiled.signature.stream.frame) == (50, 40)


def mixed():
    def forward(m, x):
        y = m.down(F.pad(x, (40, 0))).tanh()
        y = m.up(y + m.gru(y.mT)[0].mT)
        return y.cumsum(2) / torch.arange(1, y.size(2) + 1), y.amax(2)

    down, up = nn.Conv1d(3, 48, 3, 2, dilation=21, padding=1), nn.ConvTranspose1d(48, 3, 4, 2, 1)
    return Wrap(forward, down=down, gru=nn.GRU(48, 48, batch_first=True), up=up)


def test_on_each_target(each_target):
    model = mixed()
    compiled = as_stream(model, torch.randn(2, 3, 50))
    assert_streams(compiled, model, recordings(1, 60), patterns=[[2], [0, 7, 1, 2, 2, 20]])


def test_int8_streams_give_what_int8_gives_offline():
    model, x = mixed(), torch.randn(2, 3, 60)
    whole = rnnexport.compile(model, (x,), dynamic_shapes=(None,), quantize="int8")(x)
    compiled = as_stream(model, x, quantize="int8")
    rounding = (whole[1] - model(x)[1]).abs().max().item()
    assert 1e-5 < rounding < 2e-2
    for pattern in ([2], [0, 7, 1, 20]):
        torch.testing.assert_close(
            in_chunks(compiled, x, pattern), whole, atol=rounding / 4, rtol=0
        )
