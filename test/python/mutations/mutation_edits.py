"""Small changes to a program in MLIR's generic form, where each op starts a line.

An edit need not leave a valid program: the verifier sorts them out.
"""

import math
import random
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

_OP = re.compile(r'\s*(?:(%\w+)(?::\d+)? = )?"([\w.]+)"\((.*?)\)')
_ENTRY = re.compile(r'  "func\.func"(?!.*"private")')
_VALUE = re.compile(r"%\w+(?:#\d+)?")
_TYPE = re.compile(r"tensor<(?:[^<>]|<[^<>]*>)*>|complex<\w+>|\w+")
_TENSOR = re.compile(r"tensor<((?:(?:\d+|\?)x)*)(\w+)>")
_DENSE = re.compile(r"dense<([^<>]*)> : tensor<((?:\d+x)*)(\w+)>")

_INTEGERS = [0, 0, 1, 1, -1, -1, 2, 3, 7, 64, 2**31, 2**63 - 1, -(2**63)]
_SIZES = [0, 1, 1, 2, 3, 7, 16, 17, 64, 130]
_ELEMENTS = ["f16", "bf16", "f32", "f64", "i1", "i8", "i16", "i32", "i64", "index"]
_WORDS = [
    ["<add>", "<mul>", "<max>", "<min>"],
    ["<constant>", "<reflect>", "<replicate>", "<circular>"],
    ["<sigmoid>", "<tanh>", "<relu>", "<softsign>", "<softplus>"],
    ["<parallel>", "<reduction>"],
    ["true", "false"],
    ["d0", "d1", "d2", "0", "d0 + d1", "d0 * 2"],
]
_SIBLINGS = [
    ["arith.addf", "arith.mulf", "arith.divf", "arith.remf", "arith.maximumf", "math.powf"],
    ["arith.addi", "arith.subi", "arith.muli", "arith.divsi", "arith.remui", "arith.shli"],
    ["arith.minsi", "arith.maxsi", "arith.andi", "arith.floordivsi", "arith.ceildivsi"],
    ["arith.negf", "math.tanh", "math.exp", "math.log", "math.erf", "math.rsqrt", "math.sin"],
    ["arith.extsi", "arith.extui"],
    ["rnnx.conv", "rnnx.conv_transpose"],
    ["rnnx.reshape", "rnnx.broadcast", "tensor.cast"],
    ["rnnexport.param", "rnnexport.buffer", "rnnexport.constant"],
]
_FLAGS = {
    r"rnnexport\.(lstm|gru|rnn)": ["reverse"],
    r"rnnexport\.lstm.*": ["couple_input_forget", "clip = 0.5"],
    r"rnnexport\.gru.*": ["reset_before_product"],
    r"rnnexport\.(while|loop_for)": ["resizes = array<i64: 0>", "resizes = array<i64: 1>"],
    r"rnnexport\.dequantize": ["integer_products", "is_unsigned"],
    r"rnnx\.(reduce|arg_reduce|cumulate|sort|scatter)": ["is_unsigned"],
    r"rnnx\.(cumulate|softmax)": ["log"],
    r"rnnx\.matmul": ["transpose_rhs"],
}

EDITS: list[Callable[[str, random.Random], str]] = []
"""Each raises IndexError if the program has nothing of its kind."""


def edit(weight: int) -> Callable:
    return lambda function: EDITS.extend([function] * weight)


def _replace(text: str, match: re.Match, new: object, group: int = 0) -> str:
    return f"{text[: match.start(group)]}{new}{text[match.end(group) :]}"


def _pick(pattern: str | re.Pattern, text: str, rng: random.Random) -> re.Match:
    return rng.choice(list(re.finditer(pattern, text)))


def _depth(line: str) -> int:
    return len(line) - len(line.lstrip())


@dataclass
class _Op:
    first: int
    last: int
    name: str
    operands: list[tuple[str, str]]
    """Each with its type, as are the results."""
    results: list[tuple[str, str]]


def _ops(lines: list[str]) -> Iterator[_Op]:
    for first, line in enumerate(lines):
        if not (match := _OP.match(line)) or match[2] in ("builtin.module", "func.func"):
            continue
        last = first
        while lines[last].endswith("{") or lines[last].lstrip().startswith("^"):
            later = range(last + 1, len(lines))
            last = next((n for n in later if _depth(lines[n]) <= _depth(line)), len(lines))
        signature = lines[last].rpartition(" : (")[2]
        taken, _, given = (_TYPE.findall(part) for part in signature.partition(") -> "))
        names = [f"{match[1]}#{n}" for n in range(len(given))] if given[1:] else [match[1]]
        operands = list(zip(_VALUE.findall(match[3]), taken, strict=False))
        yield _Op(first, last, match[2], operands, list(zip(names, given, strict=False)))


def _visible(lines: list[str], at: int) -> list[tuple[str, str]]:
    """The values that the op on that line could use."""
    results = {op.first: op.results for op in _ops(lines)}
    values, depth, is_open = [], _depth(lines[at]), True
    for number in reversed(range(at)):
        line = lines[number]
        if _depth(line) == depth and is_open:
            values += results.get(number, [])
        elif _depth(line) < depth:
            if line.lstrip().startswith("^"):
                values += re.findall(rf"(%\w+): ({_TYPE.pattern})", line)
            # What lies between here and the start of the op belongs to its other regions.
            is_open = bool(_OP.match(line))
            depth = _depth(line) if is_open else depth
    return values


def _like(kind: str, values: list[tuple[str, str]], rng: random.Random) -> str:
    return rng.choice([name for name, other in values if other == kind])


def _use_instead(lines: list[str], old: str, new: str) -> list[str]:
    return [re.sub(rf"{old}(?![\w#:]| =)", new, line) for line in lines]


def _literal(count: int, element: str, rng: random.Random) -> str:
    if element == "i1":
        return rng.choice(["true", "false"])
    if element[0] in "iu":
        return str(rng.choice([0, 1, 2, 3, -1, 100]))
    if element == "f32" and 1 < count < 2**16:
        words = (f"{rng.getrandbits(23):06X}{rng.choice(['3E', 'BE'])}" for _ in range(count))
        return f'"0x{"".join(words)}"'
    return rng.choice(["0.0", "1.0", "-2.5", "0.25"])


def fill_symbols(text: str) -> str:
    """Gives data to those that would take it from a weights file."""

    def fill(match: re.Match) -> str:
        count = math.prod(map(int, re.findall(r"\d+", match[1])))
        data = _literal(count, match[2], random.Random(count)) if count else ""
        return f"{match[0]}, value = dense<{data}> : {match[0]}"

    return re.sub(r"(?<=, type = )tensor<((?:\d+x)*)(\w+)>(?=\}>)", fill, text)


def _retype(text: str, change: Callable[[str], str], rng: random.Random) -> str:
    """Constants whose type changes get new elements."""

    def renew(match: re.Match) -> str:
        old = f"tensor<{match[2]}{match[3]}>"
        if change(old) == old:
            return match[0]
        sizes, element = _TENSOR.fullmatch(change(old)).groups()
        count = math.prod(map(int, re.findall(r"\d+", sizes)))
        return f"dense<{_literal(count, element, rng) if count else ''}> : {old}"

    return change(_DENSE.sub(renew, text))


@edit(4)
def change_number(text, rng):
    """An integer of an attribute or of a scalar constant."""
    arrays = re.finditer(r"array<i64: [^>]*>|-?\d+(?= : (?:i64|i32|index))", text)
    array = rng.choice(list(arrays))
    match = rng.choice(list(re.compile(r"(?<![\w-])-?\d+").finditer(text, *array.span())))
    old = int(match[0])
    return _replace(text, match, rng.choice([*_INTEGERS, *[old - 1, old + 1] * 3, 2 * old]))


@edit(1)
def change_constant(text, rng):
    match = _pick(_DENSE, text, rng)
    special = {"f32": ["0x7FC00000", "0xFF800000", "1.0e-42"], "i64": [str(2**62), str(-(2**63))]}
    new = rng.choice([_literal(1, match[3], rng), *special.get(match[3], [])])
    return _replace(text, match, new, 1)


@edit(4)
def change_size(text, rng):
    """Everywhere, and perhaps its multiples too, so that types still agree."""
    old = int(_pick(r"(?<=[<x])\d+(?=x)", text, rng)[0])
    new = rng.choice([*_SIZES, *_SIZES, 2**31, 2**40])
    sizes = {str(old * n): str(new * n) for n in rng.choice([[1], [1, 2, 3, 4]])}

    def resize(match: re.Match) -> str:
        return re.sub(
            r"(?<!\w)\d+(?!\w)|(?<=[<x])\d+(?=x)", lambda m: sizes.get(m[0], m[0]), match[0]
        )

    pattern = rf"{_TENSOR.pattern}|static_(?:sizes|output_shape) = array<[^>]*>"
    return _retype(text, lambda part: re.sub(pattern, resize, part), rng)


@edit(3)
def change_type(text, rng):
    """One size becomes dynamic or static, or an axis comes or goes."""
    match = _pick(_TENSOR, text, rng)
    sizes = match[1].split("x")[:-1]
    at = rng.randint(0, max(len(sizes) - 1, 0))
    sizes[at : at + 1] = rng.choice([["?"], ["?"], [rng.choice(_SIZES)], [], [1, *sizes[at:][:1]]])
    new = f"tensor<{'x'.join(map(str, [*sizes, match[2]]))}>"
    return _retype(text, lambda part: part.replace(match[0], new), rng)


@edit(1)
def fix_dynamic_sizes(text, rng):
    return re.sub(r"(?<=[<x])\?(?=x)", str(rng.choice(_SIZES)), text)


@edit(2)
def change_element(text, rng):
    old = _pick(_TENSOR, text, rng)[2]
    kin = [each for each in _ELEMENTS if ("f" in each) == ("f" in old)]
    new = rng.choice(rng.choice([kin, kin, _ELEMENTS]))
    pattern = rf"(?<!array<)(?:(?<=x)|\b){old}\b"
    return _retype(text, lambda part: re.sub(pattern, new, part), rng)


@edit(2)
def change_word(text, rng):
    """A case of an enum, a term of an affine map, or the op itself."""
    groups = [*_WORDS, *([f'"{name}"' for name in names] for names in _SIBLINGS)]
    found = [
        (match, group)
        for group in groups
        for word in group
        if word != "0"
        for match in re.finditer(re.escape(word), text)
    ]
    match, group = rng.choice(found)
    return _replace(text, match, rng.choice(group))


@edit(1)
def toggle_flag(text, rng):
    found = [
        (match, flag)
        for name, flags in _FLAGS.items()
        for match in re.finditer(
            rf'"(?:{name.replace(".*", "[a-z_]*")})"\(.*?\)(?P<own> <\{{)', text
        )
        for flag in flags
    ]
    match, flag = rng.choice(found)
    if flag in text:
        return re.sub(rf"{flag}, |, {flag}", "", text, count=1)
    return _replace(text, match, f" <{{{flag}, ", "own")


@edit(4)
def change_operand(text, rng):
    lines = text.splitlines()
    op = rng.choice([op for op in _ops(lines) if op.operands])
    position = rng.randrange(len(op.operands))
    names = [name for name, _ in op.operands]
    names[position] = _like(op.operands[position][1], _visible(lines, op.first), rng)
    lines[op.first] = _replace(lines[op.first], _OP.match(lines[op.first]), ", ".join(names), 3)
    return "\n".join(lines)


@edit(2)
def drop_op(text, rng):
    lines = text.splitlines()
    op = rng.choice(list(_ops(lines)))
    values = _visible(lines, op.first)
    del lines[op.first : op.last + 1]
    for name, kind in op.results:
        lines = _use_instead(lines, name, _like(kind, values, rng))
    return "\n".join(lines)


@edit(2)
def repeat_op(text, rng):
    """The copy takes the op's own results where it can, and stands in for them afterwards."""
    lines = text.splitlines()
    op = rng.choice(list(_ops(lines)))
    copy, rest = lines[op.first : op.last + 1], lines[op.last + 1 :]
    if op.results:
        old, new = op.results[0][0].partition("#")[0], f"%copy{rng.getrandbits(30)}"
        copy[0] = copy[0].replace(old, new, 1)
        for name, kind in op.results:
            rest = _use_instead(rest, name, name.replace(old, new))
            if any(other == kind for _, other in op.operands):
                copy[:1] = _use_instead(copy[:1], _like(kind, op.operands, rng), name)
    return "\n".join([*lines[: op.last + 1], *copy, *rest])


@edit(2)
def move_op(text, rng):
    """To just before another, which may lie in a loop or a branch."""
    lines = text.splitlines()
    ops = list(_ops(lines))
    op = rng.choice(ops)
    near = [other.first for other in ops if not op.first <= other.first <= op.last]
    to = rng.choice(sorted(near, key=lambda line: abs(line - op.first))[:6])
    shift = " " * _depth(lines[to])
    moved = [shift + line[_depth(lines[op.first]) :] for line in lines[op.first : op.last + 1]]
    lines[op.first : op.last + 1] = [""] * len(moved)
    return "\n".join(filter(None, [*lines[:to], *moved, *lines[to:]]))


@edit(2)
def make_constant(text, rng):
    """Folders and the evaluation of constants then see what only ran before."""
    lines = text.splitlines()
    op = rng.choice([op for op in _ops(lines) if op.operands])
    name, kind = rng.choice(op.operands)
    new, shift = f"%fixed{rng.getrandbits(30)}", " " * _depth(lines[op.first])
    made = f'{shift}{new} = "arith.constant"() <{{value = VALUE}}> : () -> TYPE'
    if match := _TENSOR.fullmatch(kind):
        static = kind.replace("?", str(rng.choice([0, 1, 2, 3])))
        value = f"dense<{_literal(1, match[2], rng)}> : {static}"
        made = made.replace(new, f"{new}_static").replace("TYPE", static)
        made += f'\n{shift}{new} = "tensor.cast"({new}_static) : ({static}) -> {kind}'
    else:
        value = _literal(1, kind, rng) + f" : {kind}" * (kind != "i1")
    lines[op.first] = "\n".join(
        [
            made.replace("VALUE", value).replace("TYPE", kind),
            *_use_instead([lines[op.first]], name, new),
        ]
    )
    return "\n".join(lines)


@edit(3)
def return_more(text, rng):
    """A value with one more user defeats patterns that took it for their own."""
    lines = text.splitlines()
    header = rng.choice([n for n, line in enumerate(lines) if _ENTRY.match(line)])
    returns = [op for op in _ops(lines) if op.name == "func.return" and op.first > header]
    op, end = returns[0], returns[0].first
    name, kind = rng.choice(_visible(lines, end))
    names, kinds = (", ".join(each) for each in zip(*op.operands, (name, kind), strict=True))
    lines[end] = f'    "func.return"({names}) : ({kinds}) -> ()'
    line = re.sub(r"res_attrs = \[.*\], (?=sym_name)", "", lines[header])
    lines[header] = re.sub(r"\) -> .*, sym_name", f") -> ({kinds}), sym_name", line)
    return "\n".join(lines)


def _detours(kind: str, rng: random.Random) -> list[str]:
    """Ops that make `$y` from `$x`, both of the type `$t`."""
    sizes, element = _TENSOR.fullmatch(kind).groups()
    sizes = sizes.split("x")[:-1]
    axis, add = rng.choice(range(len(sizes))), "arith.addf" if "f" in element else "arith.addi"

    def along(own: str, others: list[str]) -> str:
        return ", ".join(own if n == axis else each for n, each in enumerate(others))

    def typed(size: str) -> str:
        return f"tensor<{along(size, sizes).replace(', ', 'x')}x{element}>"

    read = " ".join(
        f"$c{n} = arith.constant {n} : index $d{n} = tensor.dim $x, $c{n} : $t"
        for n in range(len(sizes))
    )
    read += " $zero = arith.constant 0 : index $one = arith.constant 1 : index"
    all_sizes = [f"$d{n}" if size == "?" else size for n, size in enumerate(sizes)]
    zeros, ones, length = ["0"] * len(sizes), ", ".join("1" * len(sizes)), f"$d{axis}"
    step = f"[{along('$i', zeros)}] [{along('1', all_sizes)}] [{ones}]"
    tail = f"[{along('$n', all_sizes)}] [{ones}]"
    trips = rng.choice([length, "$one", "$zero", f"$c{len(sizes) - 1}"])
    return [
        f"$y = rnnx.reverse $x {{axes = array<i64: {axis}>}} : ($t) -> $t",
        f"$y = rnnx.cumulate $x {{axis = {axis}, combiner = #rnnx.combiner<add>}} : ($t) -> $t",
        "$y = linalg.add ins($x, $x : $t, $t) outs($x : $t) -> $t",
        f"$a = tensor.cast $x : $t to {typed('?')} $b = {add} $a, $a : {typed('?')} "
        f"$y = tensor.cast $b : {typed('?')} to $t",
        f"{read} $n = arith.subi {length}, $one : index "
        f"$a = tensor.extract_slice $x[{along('1', zeros)}] {tail} : $t to {typed('?')} "
        f"$y = tensor.insert_slice $a into $x[{', '.join(zeros)}] {tail} : {typed('?')} into $t",
        f"{read} $y = scf.for $i = $zero to {trips} step $one iter_args($h = $x) -> $t {{ "
        f"$a = tensor.extract_slice {rng.choice(['$x', '$h'])}{step} : $t to {typed('1')} "
        f"$b = {add} $a, $a : {typed('1')} "
        f"$e = tensor.insert_slice $b into $h{step} : {typed('1')} into $t scf.yield $e : $t }}",
        f"{read} $y = rnnexport.loop_for $i to {trips} carry($h = $x : $t) {{ "
        f"$a = {add} $h, $x : $t rnnexport.continue carry($a : $t) }}",
        f"{read} $p = arith.cmpi ugt, {length}, $one : index $y = scf.if $p -> $t {{ "
        f"$a = {add} $x, $x : $t scf.yield $a : $t }} else {{ scf.yield $x : $t }}",
    ]


@edit(8)
def add_detour(text, rng):
    """An operand first goes through a loop, a branch, a shift or the like."""
    lines = text.splitlines()
    uses = [(op, *use) for op in _ops(lines) for use in op.operands if _TENSOR.fullmatch(use[1])]
    op, name, kind = rng.choice(uses)
    prefix = f"%detour{rng.getrandbits(30)}"
    made = rng.choice(_detours(kind, rng)).replace("$x", name).replace("$t", kind)
    shift = " " * _depth(lines[op.first])
    user = _use_instead([lines[op.first]], name, f"{prefix}y")
    lines[op.first : op.first + 1] = [shift + made.replace("$", prefix), *user]
    return "\n".join(lines)


def mutate(text: str, rng: random.Random) -> tuple[str, list[str]]:
    """The changed program, and the names of the edits."""
    names, wanted = [], rng.choice([1, 1, 2, 2, 3, 4])
    for function in rng.choices(EDITS, k=20):
        try:
            changed = function(text, rng)
        except IndexError:
            continue
        if changed.strip() != text.strip():
            text = changed
            names.append(function.__name__)
        if len(names) == wanted:
            break
    return text, names
