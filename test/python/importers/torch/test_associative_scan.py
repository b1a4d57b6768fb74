"""`associative_scan`, against PyTorch's generic mode, which alone runs on a CPU."""

import pytest
import torch
from export_checks import Wrap, assert_agrees, assert_same
from torch import nn
from torch._higher_order_ops.associative_scan import associative_scan, associative_scan_op
from torch.export import Dim

import rnnexport

pytestmark = pytest.mark.filterwarnings("ignore")


def join(early, late):
    return early[0] * late[0], late[0] * early[1] + late[1]


def calls(*sizes):
    return [(torch.randn(*size, 3),) for size in sizes]


class Scans(nn.Module):
    def __init__(self, mode):
        super().__init__()
        self.mode, self.gain = mode, nn.Parameter(torch.rand(3) + 0.5)

    def forward(self, x):
        def scan(function, xs, dim, **options):
            return associative_scan(function, xs, dim, combine_mode=self.mode, **options)

        def by_name(early, late):
            return {"top": early["top"].maximum(late["top"]), "last": [late["last"][0] * 1]}

        return (
            scan(join, (x.sigmoid(), x.tanh()), 0),
            scan(join, (x.sigmoid(), x), -2, reverse=True)[1],
            scan(by_name, {"top": x, "last": [(x * 9).long()]}, 0, reverse=True),
            scan(lambda a, b: a * b * self.gain, x.sigmoid(), 0),
            scan(torch.logical_xor, x > 0, 2),
        )


@pytest.mark.parametrize(
    ("each_target", "mode"), [("cuda", "generic"), ("cpu", "pointwise")], indirect=["each_target"]
)
def test_a_module_scans_at_any_length(each_target, mode):
    model, reference = Scans(mode).eval(), Scans("generic")
    reference.gain = model.gain
    compiled = rnnexport.compile(model, calls((5, 2))[0])
    assert_agrees(compiled, reference, *calls((5, 2), (1, 1), (18, 7)))
    assert compiled(torch.ones(0, 2, 3))[0][1].shape == (0, 2, 3)


def test_steps_may_be_matrices_of_different_shapes():
    def forward(self, x):
        def compose(early, late):
            return late[0] @ early[0], (late[0] @ early[1][..., None])[..., 0] + late[1]

        turns = self.mix(x).unflatten(-1, (3, 3)).tanh() / 2
        return associative_scan(compose, (turns, x), 1, combine_mode="generic")[1]

    model = Wrap(forward, mix=nn.Linear(3, 9))
    assert_agrees(rnnexport.compile(model, calls((2, 5))[0]), model, *calls((3, 11), (1, 1)))


def test_the_function_sees_only_values_of_the_input():
    def forward(_, x):
        def keep_last(early, late):
            return late + 0 * (late // early)

        return associative_scan(keep_last, x.abs().long() + 1, 0, combine_mode="generic")

    model = Wrap(forward)
    assert_agrees(rnnexport.compile(model, calls((5, 2))[0]), model, *calls((4, 3)))


@pytest.mark.parametrize("is_exported", [False, True])
def test_a_long_total_in_half_precision_does_not_stall(is_exported):
    model = Wrap(lambda _, x: associative_scan_op(lambda a, b: (a + b,), [x], ())[0])
    x = torch.ones(1000, 2, dtype=torch.bfloat16)
    source = torch.export.export(model, (x,)) if is_exported else model
    assert_same(rnnexport.compile(source, (x,))(x), x.cumsum(0))


def test_a_fixed_length_is_not_unrolled():
    def size(steps):
        model, example = Scans("generic").eval(), calls((steps, 2))[0]
        return str(rnnexport.import_model(model, example, dynamic_shapes=(None,))).count("\n")

    assert size(6) == size(200)


def test_a_function_that_is_not_associative_is_caught():
    model = Wrap(lambda _, x: associative_scan(torch.sub, x, 0, combine_mode="generic"))
    with pytest.raises(rnnexport.UnsupportedError, match="differs from PyTorch"):
        rnnexport.compile(model, calls((8, 2))[0])


@pytest.mark.usefixtures("each_target")
def test_the_operator_in_an_exported_program(tmp_path):
    """It is what the pointwise mode leaves, when a model is exported on a GPU."""

    def forward(self, x):
        def combine(a, b, c, d, gain):
            return a * c * gain, b + d

        return associative_scan_op(combine, [x.sigmoid(), x], (self.gain,))

    def reference(x):
        steps = torch.arange(len(x))[:, None, None]
        return [x.sigmoid().cumprod(0) * model.gain**steps, x.cumsum(0)]

    model = Wrap(forward, gain=nn.Parameter(torch.rand(3) + 0.5))
    shapes = (({0: Dim("T"), 1: Dim("B")},),)
    exported = torch.export.export(model, calls((5, 2))[0], dynamic_shapes=shapes)
    torch.export.save(exported, tmp_path / "scan.pt2")
    for compiled in (
        rnnexport.compile(tmp_path / "scan.pt2"),
        rnnexport.compile(model, *calls((5, 2))),
    ):
        for (x,) in calls((9, 3), (1, 1), (0, 2)):
            assert_same(list(compiled(x)), reference(x))


def test_the_generic_mode_in_an_exported_program(tmp_path):
    def forward(self, x):
        y = self.rnn(x)[0]
        return associative_scan(join, (y.sigmoid(), y), 0, True, "generic")[1]

    model = Wrap(forward, rnn=nn.GRU(3, 3))
    exported = torch.export.export(model, calls((6, 2))[0])
    torch.export.save(exported, tmp_path / "scan.pt2")
    assert_agrees(rnnexport.compile(tmp_path / "scan.pt2"), model, *calls((6, 2)))
    assert "rnnexport.gru" in str(rnnexport.import_model(exported))
