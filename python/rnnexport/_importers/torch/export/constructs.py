"""Translates branches and loops."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from rnnexport._builder import (
    arith,
    checks,
    context,
    control,
    dtypes,
    layout,
    sizes,
    slicing,
    tensors,
)
from rnnexport._builder.symbolic import Size
from rnnexport._builder.tensors import Tensor
from rnnexport._importers.torch.export.regions import Block, Construct
from rnnexport._importers.torch.loop_for import concat_axes

if TYPE_CHECKING:
    from rnnexport._importers.torch.export.walker import Walker


class _Regions:
    """Runs a construct's blocks, threading through them the outer tensors that they write."""

    def __init__(self, walker: Walker, construct: Construct) -> None:
        self.walker = walker
        self.blocks, self.options = construct.blocks, construct.options
        self._storages = walker.written_by(construct.blocks)
        self.written = [storage.value for storage in self._storages]

    def call(
        self, block: Block, arguments: Sequence[Any], written: Sequence[Tensor]
    ) -> tuple[list[Any], list[Tensor]]:
        self.commit(written)
        try:
            results = self.walker.call(block, arguments)
            return results, [storage.value for storage in self._storages]
        finally:
            self.commit(self.written)

    def split(self, carried: Sequence[Any]) -> tuple[list[Any], list[Any]]:
        """Parts the construct's own values from the written tensors that follow them."""
        own = len(carried) - len(self._storages)
        return list(carried[:own]), list(carried[own:])

    def commit(self, written: Sequence[Tensor]) -> None:
        for storage, value in zip(self._storages, written, strict=True):
            storage.value = value

    def finish(self, carried: Sequence[Any]) -> list[Any]:
        own, written = self.split(carried)
        self.commit(written)
        return own


def _cond(regions: _Regions, predicate: Any) -> list[Any]:
    def branch(block: Block) -> Callable[[], list[Any]]:
        return lambda: _joined(*regions.call(block, [], regions.written))

    return regions.finish(control.cond(predicate, *map(branch, regions.blocks)))


def _joined(first: Sequence[Any], second: Sequence[Any]) -> list[Any]:
    return [*first, *second]


def _while_loop(regions: _Regions, *inits: Any) -> list[Any]:
    test_block, body_block = regions.blocks

    def test(carried: list[Any]) -> Any:
        own, written = regions.split(carried)
        results, after = regions.call(test_block, own, written)
        if any(old is not new for old, new in zip(written, after, strict=True)):
            raise context.unsupported("the condition of while_loop cannot write a tensor")
        return results[0]

    def body(carried: list[Any]) -> list[Any]:
        own, written = regions.split(carried)
        results, after = regions.call(body_block, own, written)
        return [*_keeping_shapes(results, own), *after]

    return regions.finish(control.while_loop(test, body, [*inits, *regions.written]))


def _keeping_shapes(results: Sequence[Any], entered: Sequence[Any]) -> list[Any]:
    """The code after a loop was traced with each carried value in its first shape."""
    if len(results) != len(entered):
        raise context.unsupported(f"a loop carries {len(entered)} values, but gives {len(results)}")
    kept = list(results)
    for position, (new, old) in enumerate(zip(results, entered, strict=True)):
        if isinstance(new, Tensor) and isinstance(old, Tensor) and new is not old:
            try:
                shape = checks.require_shape(new.shape, old.shape, f"carried value {position}")
            except checks.Failure as failure:
                raise context.unsupported(failure.message) from failure
            kept[position] = tensors.with_shape(new, shape)
    return kept


def _scan(regions: _Regions, *operands: Any) -> list[Any]:
    (block,), (count,) = regions.blocks, regions.options
    inits, xs = operands[:count], operands[count:]
    for x in xs:
        checks.require_equal(x.shape[0], xs[0].shape[0], "length of a scanned tensor")

    def body(trip: Size, carried: list[Any]) -> control.Step:
        own, written = regions.split(carried)
        rows = [slicing.select(x, 0, trip) for x in xs]
        results, after = regions.call(block, [*own, *rows], written)
        pieces = [layout.unsqueeze(x, 0) for x in results[count:] if x is not None]
        return control.Step([*_keeping_shapes(results[:count], own), *after], pieces)

    axes = [0 for result in block.results[count:] if result is not None]
    carried, stacks = control.loop_for(xs[0].shape[0], body, [*inits, *regions.written], axes)
    results = iter([*regions.finish(carried), *stacks])
    return [None if result is None else next(results) for result in block.results]


def _associative_scan(regions: _Regions, *xs: Tensor) -> list[Tensor]:
    if regions.written:
        raise context.unsupported("the function of associative_scan cannot write a tensor")
    for x in xs:
        checks.require_equal(x.shape[0], xs[0].shape[0], "length of a scanned tensor")

    def body(trip: Size, totals: list[Any]) -> control.Step:
        # Step after step, a total of 16 bits would lose far more than PyTorch's tree does.
        rows = [arith.widen(slicing.select(x, 0, trip)) for x in xs]
        is_first = tensors.from_truth(sizes.eq(trip, 0))

        def after_first(values: Sequence[Tensor]) -> list[Tensor]:
            return [arith.where(is_first, *pair) for pair in zip(rows, values, strict=True)]

        # No neutral element is known, and the function need not be defined for zeros.
        with regions.walker.under("widening"):
            joined, _ = regions.call(regions.blocks[0], [*after_first(totals), *rows], [])
        totals = after_first(_keeping_shapes(list(map(arith.widen, joined)), totals))
        pieces = (arith.cast(total, x.dtype) for total, x in zip(totals, xs, strict=True))
        return control.Step(totals, [layout.unsqueeze(piece, 0) for piece in pieces])

    zeros = [tensors.zeros(x.shape[1:], dtypes.computed_as(x.dtype)) for x in xs]
    return control.loop_for(xs[0].shape[0], body, zeros, [0] * len(xs))[1]


def _loop_for(regions: _Regions, limit: Any) -> list[Any]:
    (block,), limit = regions.blocks, tensors.as_tensor(limit)
    (count,) = tensors.elements(limit)
    checks.require(sizes.ge(count, 0), "loop_for needs a count of 0 or more, not {}", count)

    def body(trip: Size, written: list[Any]) -> control.Step:
        pieces, after = regions.call(block, [arith.cast(trip, limit.dtype)], written)
        return control.Step(after, pieces)

    axes = concat_axes(regions.options, [result.meta["val"] for result in block.results])
    written, results = control.loop_for(count, body, regions.written, axes)
    regions.commit(written)
    return results


def _call(regions: _Regions) -> list[Any]:
    return regions.finish(_joined(*regions.call(regions.blocks[0], [], regions.written)))


def _autocast(regions: _Regions) -> list[Any]:
    with regions.walker.under("autocast"):
        return _call(regions)


_CONSTRUCTS: dict[str, Any] = {
    "cond": _cond,
    "while_loop": _while_loop,
    "scan": _scan,
    "associative_scan": _associative_scan,
    "loop_for": _loop_for,
    "call": _call,
    "autocast": _autocast,
}


def translate(walker: Walker, construct: Construct) -> list[Any]:
    if construct.kind not in _CONSTRUCTS:
        raise context.unsupported(f"the higher-order operator {construct.kind} is not supported")
    for block in construct.blocks:
        shared = (node for target in block.written() for node in block.sharing(target))
        if not set(shared).isdisjoint(block.parameters):
            raise context.unsupported("a loop's body cannot write its arguments; clone them first")
    regions = _Regions(walker, construct)
    return list(_CONSTRUCTS[construct.kind](regions, *walker.read(construct.operands)))
