import pytest
import torch
from operator_harness import check

pytestmark = pytest.mark.usefixtures("each_target")


def reshapes(a, v):
    x, y = v("T", "B", 6), v("T", 1, 2)
    yield a.view(x, [-1, 6]), a.reshape(x, [v.B, -1, 2]), a.view(x, [v.T, v.B, 2, 3])
    yield a.flatten.using_ints(x, 1), a.ravel(x), a.unflatten.int(x, 2, [-1, 2])
    yield a.unsqueeze(x, -2), a.squeeze.dim(y, 1), a.squeeze.dims(y, [0, 1, 2]), a.squeeze(y)
    yield a.permute(x, [2, 0, 1]), a.transpose.int(y, 0, 1), a.t(v("T", 2)), a.mT(x)
    yield a.movedim.intlist(x, [0, 2], [1, 0]), a.flip(x, [0, -1]), a.roll(x, [2, -9], [0, 1])
    yield a.expand(y, [2, -1, v.B, 2]), a.expand_as(v(6), x), a.repeat(y, [2, 1, v.B, 3])
    yield a.tile(x, [2]), a.repeat_interleave.self_int(y, 3, 0), a.roll(y, [3])
    yield a.unfold(x, 0, 3, 2), a.diagonal(x, 1, 0, 2), a.tril(x, 1), a.triu(v("T", "B"), -1)
    yield a.view(a.view(v(), [1, 1]), []), a.broadcast_tensors([y, v("B", 1)])


def slices(a, v):
    x = v("T", "B", 2)
    for start, stop in ((1, None), (None, -1), (-3, 2**63 - 1), (9, 11), (-20, 2), (5, -4)):
        yield a.slice.Tensor(x, 0, start, stop), a.slice.Tensor(x, 1, start, stop, 2)
    position = a.item(v(dtype=torch.int64, low=-7, high=7))
    yield a.slice.Tensor(x, 0, position), a.slice.Tensor(x, 0, v.B, position, v.B)
    yield a.select.int(x, 0, position), a.select.int(x, 1, -1), a.select.int(v("T"), 0, 3)
    yield a.narrow(x, 0, -3, 2), a.unbind.int(x, 2), a.split_with_sizes(x, [2, v.T - 3, 1])
    yield a.chunk(x, 2), a.chunk(v("B", 5), 4, 1), a.split.Tensor(v("B", 5), 2, -1)
    yield a.tensor_split.sections(x, 3)
    yield a.tensor_split.indices(x, [2, 9])
    yield a.select_scatter(x, v("B", 2), 0, position), a.select_scatter(v("T"), v(), 0, -2)
    yield a.slice_scatter(x, v(2, "B", 2), 0, 1, 5, 3), a.slice_scatter(x, v("T", "B", 1), 2, 1)


def joins_and_pads(a, v):
    x, y = v("B", 2, "T"), v("B", 2, 3, dtype=torch.int32)
    yield a.cat([x, y, x], -1), a.cat([x, v(0), x], 0), a.stack([x, a.neg(x)], 1)
    yield a.hstack([x, x]), a.vstack([v("T"), v(2, "T")]), a.stack([v(), v()])
    for mode in ("constant", "reflect", "replicate", "circular"):
        yield a.pad(x, [3, 1], mode), a.pad(x, [-1, 2], mode), a.pad(x, [2, 0, 1, 1], mode)
    yield a.pad(v("B", 2, 5), [-2, 3], "circular"), a.pad(v("B", 2, 5), [-2, 3], "reflect")
    yield a.constant_pad_nd(x, [v.B - 2, 1, 0, 0, 1, 0], 2.5), a.constant_pad_nd(y, [1, -2], 7)
    yield a.reflection_pad1d(x, [0, v.T - 1]), a.replication_pad1d(x, [9, 0])


def creation(a, v):
    x, scalar = v("T", "B"), v()
    yield a.zeros([v.T, 2]), a.ones([v.B], dtype=torch.int8), a.full([v.T, v.B], 3)
    yield a.full([2], v.T), a.full([v.B], True), a.full([v.B], a.item(scalar))
    yield a.zeros_like(x), a.ones_like(x, dtype=torch.bool), a.full_like(x, 2.5)
    yield a.new_zeros(x, [0, v.B]), a.new_full(x, [], 4), a.fill.Tensor(x, scalar)
    yield a.arange(v.T), a.arange.start(2, v.T + 1, dtype=torch.float64)
    yield a.arange.start_step(v.T, -2, -3), a.arange.start_step(0.5, v.T, 0.75)
    yield a.linspace(-1, 2, v.B), a.eye.m(v.T, 3), a.hann_window(8), a.scalar_tensor(v.T * v.B)
    yield a.hamming_window.periodic(5, False), a.copy(x, v("B", dtype=torch.int32))
    yield (
        a.sym_size.int(x, -1),
        a.numel(x),
        a._shape_as_tensor(x),
        a.type_as(x, v(dtype=torch.half)),
    )
    yield a.add.Tensor(a.full([v.T, 1], 2.0), a.ones([v.B])), a.equal(x, x), a.equal(x, a.t(x))


def reads(a, v):
    x = v("T", "B", 4)
    rows, signed = (
        v(5, dtype=torch.int64, low=0, high="T"),
        v(2, 1, dtype=torch.int64, low=-7, high=7),
    )
    columns = v(5, dtype=torch.int32, low=-4, high=4)
    yield a.embedding(v(9, 3), v("T", "B", dtype=torch.int64, low=0, high=9))
    yield a.index_select(x, 0, rows), a.index_select(x, 2, v.given([2], torch.int64))
    yield a.index.Tensor(x, [signed]), a.index.Tensor(x, [signed, None, columns])
    yield a.index.Tensor(x, [None, v(5, dtype=torch.int64, low=0, high="B"), columns])
    yield a.index.Tensor(x, [None, None, v.given(-1, torch.int64)]), a.take(x, signed)
    yield a.gather(x, 0, v(2, "B", 3, dtype=torch.int64, low=0, high="T"))
    yield a.take_along_dim(x, v("T", 1, 2, dtype=torch.int64, low=0, high=4), 2)
    mask = v("T", "B", dtype=torch.bool)
    yield a.index.Tensor(x, [mask]), a.index.Tensor(x, [None, None, v(4, dtype=torch.bool)])
    yield a.nonzero(a.relu(x)), a.masked_select(x, a.unsqueeze(mask, 2)), a.where(mask)
    yield a.unique_consecutive(v("T", "B", dtype=torch.int64, low=0, high=2), True, True)
    yield a.one_hot(rows, v.T), a.one_hot(rows), a.index_select(x, 0, v(0, dtype=torch.int64))


def writes(a, v):
    x, distinct = v("T", "B", 4), v.given([3, 0, 2], torch.int64)
    repeated, one = v.given([1, -1, 1], torch.int64), v.given([5], torch.int64)
    yield a.index_put(x, [distinct], v(3, 1, 4)), a.index_put(x, [repeated], v(4), True)
    yield a.index_put(x, [distinct, None, repeated], v(3, "B")), a.index_put(x, [one], v())
    mask = v("T", "B", dtype=torch.bool)
    yield a.index_put(x, [mask], v()), a.index_put(x, [mask], v(4))
    yield a.index_put(x, [None, v("B", dtype=torch.bool)], v())
    yield a.index_copy(x, 2, distinct, v("T", "B", 3)), a.index_copy(x, 0, one, v(1, "B", 4))
    yield a.index_add(x, 0, a.abs(repeated), v(3, "B", 4), alpha=2)
    yield a.index_fill.int_Scalar(x, 2, repeated, 9), a.masked_scatter(v("T", "B"), mask, x)
    index, source = v(6, "B", 3, dtype=torch.int64, low=0, high=4), v("T", "B", 4)
    yield a.scatter.src(x, 2, index, source), a.scatter.value(x, 0, index, 1.5)
    yield a.scatter_add(x, 0, index, source), a.scatter.src(v("T"), 0, one, v(1))
    for mode in ("sum", "prod", "mean", "amax", "amin"):
        yield a.scatter_reduce.two(x, 2, index, source, mode, include_self=mode == "prod")


def any_size(a, v):
    x, y = v("T", "B", 2), v("B", 2)
    for start, stop, step in ((1, None, 1), (-2, None, 1), (None, -1, 2), (2, -2, 3), (-1, 1, 1)):
        part = a.slice.Tensor(x, 0, start, stop, step)
        yield part, a.slice_scatter(x, a.neg(part), 0, start, stop, step)
    yield a.add.Tensor(a.slice.Tensor(x, 0, 1), a.slice.Tensor(x, 0, 0, -1)), a.mul.Tensor(x, y)
    yield a.cat([x, a.unsqueeze(y, 0)]), a.flip(x, [0]), a.roll(x, [3], [0]), a.repeat(x, [2, 1, 1])
    yield a.flatten.using_ints(a.permute(x, [1, 2, 0]), 1), a.constant_pad_nd(x, [0, 0, 1, 0, 0, 2])
    yield a.sum.dim_IntList(x, [0]), a.mean.dim(x, [1]), a.cumsum(x, 0), a.softmax.int(x, 0)
    yield a.sort(x, 0), a.logsumexp(x, [0]), a.any.dim(x, 1), a.nonzero(a.relu(x)), a.tril(x)
    yield a.matmul(a.permute(x, [2, 1, 0]), v("T", 3)), a.linear(x, v(3, 2), v(3)), a.arange(v.T)
    yield a.embedding(v(4, 2), v("T", "B", dtype=torch.int64, low=0, high=4))
    yield a.index_select(x, 0, a.arange(v.T)), a.layer_norm(x, [2]), a.diagonal(x, -1)
    yield a.logcumsumexp(x, 0), a.cummax(x, 0)
    yield a.conv1d(v("B", 2, 4), v(3, 2, 1), v(3), [2], [1])


def slices_of_a_batch_of_one(a, v):
    x = v(1, "T", 3, "B")
    yield a.neg(a.select.int(x, 2, 1)), a.select_scatter(x, a.sin(a.select.int(x, 2, 0)), 2, 2)


def test_a_slice_keeps_one_unit_axis_and_drops_another():
    check(slices_of_a_batch_of_one)


def test_empty_and_unit_sizes():
    check(any_size, sizes=[{"T": t, "B": b} for t in (0, 1, 2, 5) for b in (0, 1, 3)])


@pytest.mark.parametrize("mode", ["dynamic", "static", "constant"])
@pytest.mark.parametrize("suite", [reshapes, slices, joins_and_pads, creation, reads, writes])
def test_matches_pytorch(suite, mode):
    check(suite, mode)
