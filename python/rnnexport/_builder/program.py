"""A program's inputs, parameters and state, and its finished text."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from rnnexport._builder import (
    checks,
    context,
    dtypes,
    pairs,
    sizes,
    symbolic,
    symbols,
    syntax,
    tensors,
)
from rnnexport._builder.context import Input, Pin
from rnnexport._builder.dtypes import Array, DType
from rnnexport._builder.symbolic import Atom, Size, Sym
from rnnexport._builder.symbols import Symbol
from rnnexport._builder.syntax import Attributes, Block, Op, Ssa
from rnnexport._builder.tensors import Tensor

MAX_RANK = 8
_WEIGHTS_FILE = "weights.safetensors"


@dataclass(frozen=True)
class Module:
    """MLIR text, and the arrays that belong in the safetensors file that it names."""

    text: str
    weights: dict[str, Array]
    pins: list[Pin]
    entry: syntax.Function
    """The first."""
    symbols: dict[str, Symbol]
    """All that were declared, whether or not they are used."""


def add_input(
    name: str,
    dtype: DType,
    shape: Sequence[int | str | None],
    example: Sequence[int] | None = None,
    *,
    tied: bool = True,
) -> Tensor:
    """Adds an argument. An axis is static, labelled, or None. If `tied`, a label has one size."""
    active = context.builder()
    _check_rank(name, dtype, len(shape))
    atoms = {
        axis: Atom("axis", (), 0, sizes.MAX_AXIS, label or f"{name}.{axis}")
        for axis, label in enumerate(shape)
        if not isinstance(label, int)
    }
    own: list[Size] = [n if isinstance(n, int) else atoms[k].sym for k, n in enumerate(shape)]
    argument = Ssa(pairs.stored_type(symbols.check_dtype(dtype), own))
    for axis, atom in atoms.items():
        atom.example = None if example is None else int(example[axis])
        sizes.measure(argument, axis, atom)
    tensor = pairs.loaded(dtype, own, argument)
    active.inputs.append(Input(name, argument, tensor, atoms))
    for axis, atom in atoms.items():
        declared = (each for entry in active.inputs for each in entry.free_axes.values())
        first = next(each for each in declared if each.label == atom.label)
        if tied and shape[axis]:
            checks.require_equal(atom.sym, first.sym, f"size {atom.label}")
    return tensor


def label_derived_axis(name: str, axis: int, formula: str) -> None:
    for entry in context.builder().inputs:
        if entry.name == name:
            entry.formulas[axis] = formula


def _check_rank(name: str, dtype: DType, rank: int) -> None:
    if rank > (limit := MAX_RANK - dtypes.is_complex(dtype)):
        raise context.unsupported(f"'{name}' has {rank} axes, and the limit is {limit}")


def parameter(name: str, data: Array) -> Tensor:
    """A weight. It does not fold here, but `Tensor.data` reads it."""
    return Tensor(data.dtype, data.shape, symbols.declare("param", name, data, data.shape))


def buffer(
    name: str, data: Array, *, persistent: bool = True, dynamic_axes: Collection[int] = ()
) -> Symbol:
    """State that starts as `data`. Its size along `dynamic_axes` may change between calls."""
    _check_rank(name, data.dtype, data.ndim if dynamic_axes else 0)
    shape = tuple(None if axis in dynamic_axes else size for axis, size in enumerate(data.shape))
    symbol = symbols.declare("buffer", name, data, shape)
    symbol.persistent = persistent
    return symbol


def read(state: Symbol) -> Tensor:
    """The value of a buffer at this point."""
    attributes = {"symbol": syntax.symbol(state.name)}
    (value,) = context.append("rnnexport.get", (), [state.type], attributes)
    axes = enumerate(state.shape)
    shape = [sizes.measure(value, axis) if size is None else size for axis, size in axes]
    return pairs.loaded(state.data.dtype, shape, value)


def _conform(x: Tensor, dtype: DType, shape: Sequence[Size | None], name: str) -> Tensor:
    what = f"the new value of '{name}'"
    if x.dtype != dtype:
        raise context.unsupported(f"{what} is {x.dtype}, but the old one is {dtype}")
    if x.rank != len(shape):
        raise context.unsupported(f"{what} has {x.rank} axes, but the old one has {len(shape)}")
    wanted = [own if size is None else size for own, size in zip(x.shape, shape, strict=True)]
    return tensors.with_shape(x, checks.require_shape(x.shape, wanted, what))


def write(state: Symbol, x: Tensor) -> None:
    x = _conform(x, state.data.dtype, state.shape, state.name)
    attributes = {"symbol": syntax.symbol(state.name)}
    context.append("rnnexport.set", [pairs.stored(x, state.type)], (), attributes)


def write_back(argument: Tensor, x: Tensor) -> None:
    """Gives the caller's tensor, as `add_input` returned it, its final value."""
    active = context.builder()
    position = next(k for k, entry in enumerate(active.inputs) if entry.tensor is argument)
    name = active.inputs[position].name
    active.written_back[position] = _conform(x, argument.dtype, argument.shape, name)


def _describe(name: str, x: Tensor, formulas: Mapping[int, str]) -> Attributes:
    labels = _labels(x, formulas) + [""] * dtypes.is_complex(x.dtype)
    return {
        "rnnexport.name": name,
        "rnnexport.dtype": symbols.dtype_name(x.dtype),
        "rnnexport.axes": syntax.strings(labels) if any(labels) else None,
    }


def _labels(x: Tensor, formulas: Mapping[int, str]) -> list[str]:
    labels = (
        formulas.get(axis) or symbolic.brief(size) if isinstance(size, Sym) else ""
        for axis, size in enumerate(x.shape)
    )
    return ["" if "?" in label else label for label in labels]


def _argument(entry: Input, body: Block) -> Ssa:
    """The argument for an input, with the axes that were pinned made static."""
    refined = pairs.stored_type(entry.tensor.dtype, entry.tensor.shape)
    if refined == entry.argument.type:
        return entry.argument
    argument = Ssa(refined)
    body.ops.append(Op("tensor.cast", [argument], [entry.argument]))
    return argument


def finish(
    outputs: Sequence[tuple[str, tensors.Operand]],
    *,
    structure: str | None = None,
    weights_file: str = _WEIGHTS_FILE,
    name: str = "forward",
) -> Module:
    """Ends the program. A number is returned as a tensor with no axes."""
    active = context.builder()
    body = Block()
    body.arguments = [_argument(entry, body) for entry in active.inputs]
    for position, x in sorted(active.written_back.items()):
        argument = body.arguments[position]
        context.append("rnnexport.write_back", [pairs.stored(x, argument.type), argument])
    results = [(label, tensors.as_tensor(x)) for label, x in outputs]
    for label, x in results:
        _check_rank(label, x.dtype, x.rank)
    context.append("func.return", [pairs.stored(x) for _, x in results])
    body.ops += [*active.prologue.values(), *active.scope.block.ops]
    syntax.remove_dead_ops(body, set())
    function = syntax.Function(
        name,
        body,
        {"rnnexport.structure": structure},
        [_describe(entry.name, entry.tensor, entry.formulas) for entry in active.inputs],
        [_describe(label, x, {}) for label, x in results],
    )
    return _module([function], dict(active.symbols), list(active.pins), weights_file)


def link(modules: Sequence[Module]) -> Module:
    """One program with the entry of each. Symbols that are alike in all respects become one."""
    if len(modules) == 1:
        return modules[0]
    table: dict[str, Symbol] = {}
    for module in modules:
        names = {
            syntax.symbol(old): syntax.symbol(_adopt(table, symbol, module.symbols))
            for old, symbol in module.symbols.items()
        }
        for op in syntax.walk(module.entry.body):
            if isinstance(old_name := op.attributes.get("symbol"), syntax.Spelled):
                op.attributes = {**op.attributes, "symbol": names[old_name]}
    return _module([module.entry for module in modules], table, [], _WEIGHTS_FILE)


def _adopt(table: dict[str, Symbol], symbol: Symbol, siblings: Collection[str]) -> str:
    """Adds the symbol unless its like is there, and gives its name in the table."""
    name, copies = symbol.name, 0
    while (other := table.get(name)) is not None:
        is_alike = (other.kind, other.type, other.data.dtype) == (
            symbol.kind,
            symbol.type,
            symbol.data.dtype,
        )
        # A sibling may be state, which only starts with that value.
        is_sibling = copies > 0 and name in siblings
        if is_alike and not is_sibling and other.data.tobytes() == symbol.data.tobytes():
            return name
        copies += 1
        name = f"{symbol.name}_{copies}"
    table[name] = replace(symbol, name=name)
    return name


def _module(
    entries: Sequence[syntax.Function], table: dict[str, Symbol], pins: list[Pin], weights_file: str
) -> Module:
    used = {op.attributes.get("symbol") for entry in entries for op in syntax.walk(entry.body)}
    kept = [symbol for symbol in table.values() if syntax.symbol(symbol.name) in used]
    taken, functions = {symbol.name for symbol in kept}, []
    for entry in entries:
        name = entry.name
        while name in taken:
            name += "_"
        taken.add(name)
        own = {"rnnexport.name": entry.name} if name != entry.name else {}
        functions.append(replace(entry, name=name, attributes={**entry.attributes, **own}))
    # A program that needs nothing newer is written as version 1.
    is_plain = len(entries) == 1 and functions[0].name == entries[0].name
    attributes = {
        "rnnexport.version": 1 if is_plain else 2,
        "rnnexport.weights": weights_file if kept else None,
    }
    text = syntax.print_module(attributes, [symbol.declaration() for symbol in kept], functions)
    weights = {symbol.name: symbol.stored_data for symbol in kept}
    return Module(text, weights, pins, entries[0], table)
