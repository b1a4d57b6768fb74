"""Examples of the rnnx dialect."""

import numpy as np
import torch
from conformance_format import Call, Example, Input, Page, Scalar, one_op, page
from torch.nn import functional

COMBINERS = {"add": np.add, "mul": np.multiply, "max": np.maximum, "min": np.minimum}
BYTES = np.int8([[3, -100, 7, 3], [-1, 120, -1, 0]])


def array(*values):
    return f"array<i64: {', '.join(map(str, values))}>"


def combiner(name):
    return f"combiner = #rnnx.combiner<{name}>"


def pytorch(function, *arrays, **options):
    """Computed in f64."""
    tensors = [torch.tensor(each).double() for each in arrays]
    return function(*tensors, **options).float().numpy()


def with_nan(x):
    x = x.copy()
    x[0, 1] = np.nan
    return x


def unary(op, entry, attributes, x, *results, dynamic=()):
    """The first axis of the input is dynamic if any of the results is."""
    operands = {"x": Input(x, [0] if dynamic else [])}
    return one_op(entry, f"{op} %x {{{attributes}}}", operands, *results, dynamic=dynamic)


@page("rnnx.reshape")
def _(op, numbers):
    x = numbers(2, 2, 3)
    hint = f"{{same_size_as = {array(0, -1)}}}"
    operands = {"x": Input(x, [0]), "n": Scalar(2)}
    sizes = {"x": Input(x, [0, 2]), "m": Scalar(3), "n": Scalar(4)}
    examples = [
        one_op("static", f"{op} %x", {"x": Input(x)}, x.reshape(4, 3)),
        one_op("dynamic", f"{op} %x, %m, %n", sizes, x.reshape(3, 1, 4), dynamic=(0, 2)),
        one_op("same_size_as", f"{op} %x, %n {hint}", operands, x.reshape(2, 6), dynamic=(0,)),
    ]
    return Page("NumPy", examples)


@page("rnnx.broadcast")
def _(op, numbers):
    x = numbers(3, 1)
    wide = np.broadcast_to(x, (2, 3, 2))
    sizes = {"x": Input(x, [0]), "m": Scalar(2), "n": Scalar(3)}
    examples = [
        one_op("static", f"{op} %x", {"x": Input(x)}, wide),
        one_op("dynamic", f"{op} %x, %m, %n", sizes, wide, dynamic=(0, 1)),
    ]
    return Page("NumPy", examples)


@page("rnnx.transpose")
def _(op, numbers):
    x = numbers(2, 3, 4)
    order = f"permutation = {array(2, 0, 1)}"
    return Page("NumPy", [unary(op, "rotate", order, x, x.transpose(2, 0, 1), dynamic=(1,))])


@page("rnnx.reverse")
def _(op, numbers):
    x = numbers(3, 2, 2)
    axes = f"axes = {array(2, 0)}"
    return Page("NumPy", [unary(op, "two_axes", axes, x, np.flip(x, (0, 2)), dynamic=(0,))])


@page("rnnx.pad")
def _(op, numbers):
    x = numbers(2, 3)
    modes = {"constant": "constant", "reflect": "reflect", "replicate": "edge", "circular": "wrap"}
    examples = []
    for ours, theirs in modes.items():
        fill = {"v": 0.25} if ours == "constant" else {}
        operands = {"x": Input(x, [1]), "l0": 1, "l1": Scalar(2), "h0": 0, "h1": Scalar(4), **fill}
        syntax = f"{op} %x low[%l0, %l1] high[%h0, %h1] {'value %v ' * len(fill)}"
        options = {"constant_values": 0.25} if fill else {}
        padded = np.pad(x, [(1, 0), (2, 4)], theirs, **options)
        syntax += f"{{mode = #rnnx.pad_mode<{ours}>}}"
        examples.append(one_op(ours, syntax, operands, padded, dynamic=(1,)))
    return Page("NumPy", examples)


@page("rnnx.iota")
def _(op, numbers):
    examples = [
        one_op(f"axis{axis}", f"{op} %n {{axis = {axis}}}", {"n": Scalar(3)}, grid, dynamic=(1,))
        for axis, grid in enumerate(np.indices((2, 3)))
    ]
    return Page("NumPy", examples)


@page("rnnx.matmul")
def _(op, numbers):
    x, w, b, stack = numbers(2, 2, 3), numbers(3, 4), numbers(4), numbers(2, 3, 3)
    lhs, rows = {"x": Input(x, [0])}, {"dynamic": (0,)}
    batch, flip = {**lhs, "w": Input(stack, [0])}, "{transpose_rhs}"
    i, j = BYTES.astype(np.int32), np.arange(-5, 7, dtype=np.int32).reshape(4, 3)
    examples = [
        one_op("plain", f"{op} %x, %w", {**lhs, "w": w}, x @ w, **rows),
        one_op("bias", f"{op} %x, %w, %b {flip}", {**lhs, "w": w.T, "b": b}, x @ w + b, **rows),
        one_op("batched", f"{op} %x, %w", batch, x @ stack, **rows),
        one_op(
            "batched_transposed", f"{op} %x, %w {flip}", batch, x @ stack.swapaxes(1, 2), **rows
        ),
        one_op("integers", f"{op} %x, %w", {"x": Input(i), "w": Input(j)}, i @ j),
    ]
    return Page("NumPy", examples)


@page("rnnx.conv", "rnnx.conv_transpose")
def _(op, numbers):
    def case(entry, x, w, filters, stride, dilation, groups=1):
        function = getattr(functional, f"{op.removeprefix('rnnx.')}{len(stride)}d")
        weights = {"w": numbers(*w)} | ({"b": numbers(filters)} if filters else {})
        x = numbers(*x)
        y = pytorch(function, x, *weights.values(), stride=stride, dilation=dilation, groups=groups)
        syntax = (
            f"{op} %x, {', '.join(f'%{name}' for name in weights)}\n"
            f"    {{strides = {array(*stride)}, dilations = {array(*dilation)}, groups = {groups}}}"
        )
        return one_op(entry, syntax, {"x": Input(x, [2]), **weights}, y, dynamic=(2,))

    is_forward = op == "rnnx.conv"
    steps = 8 if is_forward else 3
    examples = [
        case("bias", (2, 2, 4), (3, 2, 2) if is_forward else (2, 3, 2), 3, [1], [1]),
        case("stride_and_dilation", (1, 2, steps), (2, 2, 3), 0, [3], [2]),
        case("groups", (1, 4, 3), (4, 2, 2), 4, [1], [1], groups=2),
        case("two_axes", (1, 2, 4, 4 if is_forward else 2), (2, 2, 2, 2), 2, [2, 1], [1, 2]),
        case("three_axes", (1, 1, 3, 2, 3), (1, 1, 2, 1, 2), 1, [1, 1, 1], [1, 1, 1]),
    ]
    return Page("PyTorch", examples)


@page("rnnx.pool")
def _(op, numbers):
    x = numbers(2, 4, 7)
    windows = np.lib.stride_tricks.sliding_window_view(x, (2, 3), (1, 2))[:, ::2, ::3, :, ::2]
    shape = f"window = {array(2, 2)}, strides = {array(2, 3)}, dilations = {array(1, 2)}"
    examples = [
        unary(op, name, f"{combiner(name)}, {shape}", x, each.reduce(windows, (3, 4)), dynamic=(0,))
        for name, each in COMBINERS.items()
    ]
    return Page("NumPy", examples)


@page("rnnx.adaptive_pool")
def _(op, numbers):
    x = numbers(5, 2)

    def case(name, size, y):
        syntax = f"{op} %x, %n {{{combiner(name)}, axis = 0}}"
        return one_op(name, syntax, {"x": Input(x, [0]), "n": Scalar(size)}, y.T, dynamic=(0,))

    lengths = np.float32([2, 3, 2])
    examples = [
        case("add", 3, pytorch(functional.adaptive_avg_pool1d, x.T, output_size=3) * lengths),
        case("max", 3, pytorch(functional.adaptive_max_pool1d, x.T, output_size=3)),
        case("min", 7, -pytorch(functional.adaptive_max_pool1d, -x.T, output_size=7)),
    ]
    return Page("PyTorch", examples)


@page("rnnx.reduce")
def _(op, numbers):
    def case(entry, name, x, axes, y, flag=""):
        attributes = f"{combiner(name)}, axes = {array(*axes)}{flag}"
        return one_op(entry, f"{op} %x {{{attributes}}}", {"x": Input(x, axes[:1])}, y)

    x, odd, bits = numbers(2, 3, 2), with_nan(numbers(2, 3)), BYTES > 3
    examples = [case(name, name, x, (2, 0), f.reduce(x, (2, 0))) for name, f in COMBINERS.items()]
    examples += [
        case("nan", "min", odd, [1], odd.min(1)),
        case("empty", "max", odd[:0], [0], odd[:0].max(0, initial=-np.inf)),
        case("signed", "max", BYTES, [1], BYTES.max(1)),
        case("unsigned", "max", BYTES, [1], BYTES.view("u1").max(1).view("i1"), ", is_unsigned"),
        case("any", "max", bits, [0], bits.any(0)),
        case("all", "min", BYTES > -2, [0], (BYTES > -2).all(0)),
    ]
    return Page("NumPy", examples)


@page("rnnx.arg_reduce")
def _(op, numbers):
    x, odd = numbers(3, 4), with_nan(numbers(2, 3))
    largest, least = f"{combiner('max')}, axis = 1", f"{combiner('min')}, axis = 0"
    examples = [
        unary(op, "max", largest, x, x.argmax(1), dynamic=(0,)),
        unary(op, "min", least, x, x.argmin(0)),
        unary(op, "nan", largest, odd, odd.argmax(1)),
        unary(op, "signed", largest, BYTES, BYTES.argmax(1)),
        unary(op, "unsigned_ties", f"{largest}, is_unsigned", BYTES, BYTES.view("u1").argmax(1)),
    ]
    return Page("NumPy", examples)


@page("rnnx.cumulate")
def _(op, numbers):
    x = numbers(3, 4)
    examples = [
        unary(
            op, name, f"{combiner(name)}, axis = {n % 2}", x, f.accumulate(x, n % 2), dynamic=(0,)
        )
        for n, (name, f) in enumerate(COMBINERS.items())
    ]
    large = x + np.float32(95)
    logs = np.logaddexp.accumulate(large.astype(float), 1).astype(np.float32)
    peaks = np.maximum.accumulate(BYTES.view("u1"), 1).view("i1")
    examples += [
        unary(op, "log", f"{combiner('add')}, axis = 1, log", large, logs),
        unary(op, "unsigned", f"{combiner('max')}, axis = 1, is_unsigned", BYTES, peaks),
    ]
    return Page("NumPy", examples)


@page("rnnx.sort")
def _(op, numbers):
    def case(entry, x, axis, flag=""):
        keys = torch.tensor(x.view("u1") if flag == ", is_unsigned" else x)
        order = keys.sort(dim=axis, stable=True, descending=flag == ", descending")[1].numpy()
        values = np.take_along_axis(x, order, axis)
        return unary(op, entry, f"axis = {axis}{flag}", x, values, order, dynamic=(0,))

    x = with_nan(numbers(4, 2))
    examples = [
        case("rising", x, 0),
        case("falling", x, 0, ", descending"),
        case("falling_ties", BYTES, 1, ", descending"),
        case("unsigned_ties", BYTES, 1, ", is_unsigned"),
    ]
    return Page("PyTorch", examples)


@page("rnnx.softmax")
def _(op, numbers):
    x = numbers(2, 3)
    large = x + np.float32(200)
    examples = [
        unary(op, "columns", "axis = 0", x, pytorch(torch.softmax, x, dim=0), dynamic=(0,)),
        unary(op, "large", "axis = 1", large, pytorch(torch.softmax, large, dim=1)),
        unary(op, "log", "axis = 1, log", large, pytorch(torch.log_softmax, large, dim=1)),
    ]
    return Page("PyTorch", examples)


@page("rnnx.gather")
def _(op, numbers):
    table, x = numbers(4, 2), numbers(2, 3, 2, 2)
    tokens, i, j = np.array([[3, 0], [1, 3]]), np.array([2, 0, 1]), np.array([0, 1, 1])
    rows = {"x": table, "i": Input(tokens, [0])}
    pairs = {"x": Input(x), "i": Input(i), "j": Input(j)}
    examples = [
        one_op("rows", f"{op} %x, %i {{axis = 0}}", rows, table[tokens], dynamic=(0,)),
        one_op("two_indices", f"{op} %x, %i, %j {{axis = 1}}", pairs, x[:, i, j]),
    ]
    return Page("NumPy", examples)


@page("rnnx.scatter")
def _(op, numbers):
    def case(entry, name, x, updates, axis, *indices, flag=""):
        y = x.copy()
        target, source = (each.view("u1") if flag else each for each in (y, updates))
        at = (*[slice(None)] * axis, *indices)
        if name:
            COMBINERS[name].at(target, at, source)
        else:
            target[at] = source
        named = {f"i{number}": Input(index) for number, index in enumerate(indices)}
        attributes = f"axis = {axis}" + (f", {combiner(name)}" if name else "") + flag
        syntax = f"{op} %x, %u, {', '.join(f'%{each}' for each in named)} {{{attributes}}}"
        return one_op(entry, syntax, {"x": Input(x), "u": Input(updates), **named}, y)

    x, rows, at = numbers(4, 2), numbers(3, 2), np.array([2, 0, 2])
    updates = np.int8([[-3, 9, 5], [4, -7, -2]])
    examples = [case("last_wins", None, x, rows, 0, at)]
    examples += [case(name, name, x, rows, 0, at) for name in COMBINERS]
    examples += [
        case("two_indices", "add", numbers(2, 3, 2), numbers(2, 3), 1, at, np.array([1, 1, 0])),
        case("unsigned", "max", BYTES, updates, 1, at, flag=", is_unsigned"),
    ]
    return Page("NumPy", examples)


@page("rnnx.nonzero")
def _(op, numbers):
    mask = np.array([False, True, True, False, True])
    example = one_op("find", f"{op} %m", {"m": Input(mask, [0])}, *mask.nonzero(), dynamic=(0,))
    example.calls += [Call([mask[:1]], mask[:1].nonzero())]
    return Page("NumPy", [example])


@page("rnnx.complex")
def _(op, numbers):
    text = """
        func.func @move(%re: tensor<?xf32>, %im: tensor<?xf32>) -> (tensor<?xf32>, tensor<?xf32>) {
          %z = rnnx.complex %re, %im : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xcomplex<f32>>
          %a = arith.constant 0.5 : f32
          %b = arith.constant -2.0 : f32
          %fill = rnnx.complex %a, %b : (f32, f32) -> complex<f32>
          %none = arith.constant 0 : index
          %one = arith.constant 1 : index
          %longer = rnnx.pad %z low[%one] high[%none] value %fill {mode = #rnnx.pad_mode<constant>}
              : (tensor<?xcomplex<f32>>, index, index, complex<f32>) -> tensor<?xcomplex<f32>>
          %x, %y = rnnx.parts %longer : (tensor<?xcomplex<f32>>) -> (tensor<?xf32>, tensor<?xf32>)
          return %x, %y : tensor<?xf32>, tensor<?xf32>
        }"""
    re, im = numbers(3), numbers(3)
    z = np.pad(re + 1j * im, (1, 0), constant_values=0.5 - 2j)
    return Page("NumPy", [Example("move", text, [Call([re, im], [z.real, z.imag])])])


@page("rnnx.parts")
def _(op, numbers):
    text = """
        func.func @pick(%at: tensor<2xi64>) -> (tensor<2xf64>, tensor<2xf64>) {
          %table = arith.constant dense<[(0.1, -0.2), (0.3, 0.4), (-0.5, 0.6)]>
              : tensor<3xcomplex<f64>>
          %z = rnnx.gather %table, %at {axis = 0}
              : (tensor<3xcomplex<f64>>, tensor<2xi64>) -> tensor<2xcomplex<f64>>
          %re, %im = rnnx.parts %z : (tensor<2xcomplex<f64>>) -> (tensor<2xf64>, tensor<2xf64>)
          return %re, %im : tensor<2xf64>, tensor<2xf64>
        }"""
    at = np.array([2, 0])
    z = np.array([0.1 - 0.2j, 0.3 + 0.4j, -0.5 + 0.6j])[at]
    return Page("NumPy", [Example("pick", text, [Call([at], [z.real, z.imag])])])


@page("rnnx.fft")
def _(op, numbers):
    def case(entry, parts, length, y):
        results = [y.real, y.imag] if np.iscomplexobj(y) else [y]
        axes = (0, 1) if isinstance(length, Scalar) else (0,)
        operands = {f"x{number}": Input(part, axes) for number, part in enumerate(parts)}
        syntax = f"{op} {', '.join(f'%{name}' for name in operands)}, %n"
        results = [each.astype(parts[0].dtype) for each in results]
        return one_op(entry, syntax, {**operands, "n": length}, *results, dynamic=axes)

    re, im, wide = numbers(2, 4), numbers(2, 4), numbers(1, 5, dtype=np.float64)
    z = re.astype(float) + 1j * im
    examples = [
        case("complex", [re, im], 4, np.fft.fft(z)),
        case("real", [wide], 5, np.fft.rfft(wide)),
        case("to_even_real", [re, im], 6, np.fft.irfft(z, 6, norm="forward")),
        case("to_odd_real", [re, im], Scalar(7), np.fft.irfft(z, 7, norm="forward")),
    ]
    return Page("NumPy", examples)


def threefry(key, counters):
    """Threefry-2x32 with 20 rounds, as Salmon et al. (2011) define it."""
    keys = [key & 0xFFFFFFFF, key >> 32]
    keys.append(0x1BD11BDA ^ keys[0] ^ keys[1])
    x = (counters & 0xFFFFFFFF).astype(np.uint32) + np.uint32(keys[0])
    y = (counters >> 32).astype(np.uint32) + np.uint32(keys[1])
    for group in range(1, 6):
        for bits in (13, 15, 26, 6) if group % 2 else (17, 29, 16, 24):
            x = x + y
            y = (y << np.uint32(bits) | y >> np.uint32(32 - bits)) ^ x
        x = x + np.uint32(keys[group % 3])
        y = y + np.uint32(keys[(group + 1) % 3]) + np.uint32(group)
    return x.view(np.int32), y.view(np.int32)


@page("rnnx.random_bits")
def _(op, numbers):
    # The known answer that comes with the authors' library.
    assert [int(word.view("u4")[0]) for word in threefry(0, np.int64([0]))] == [
        0x6B200159,
        0x99BA4EFE,
    ]
    key, counter = 0x0370734413198A2E, 2**33 - 2
    operands = {"key": Scalar(key, "i64"), "counter": Scalar(counter, "i64"), "n": Scalar(4)}
    bits = threefry(key, counter + np.arange(4))
    syntax = f"{op} %key, %counter, %n"
    return Page("NumPy", [one_op("carry", syntax, operands, *bits, dynamic=(0,))])
