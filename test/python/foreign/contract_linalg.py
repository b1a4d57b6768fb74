"""Each op of linalg. Outputs are inputs too, so that sums start from numbers that are not zero."""

import math

import numpy as np
import torch
from contract_harness import both, dynamic, floats, integers, static
from numpy.lib.stride_tricks import sliding_window_view


def named(op, expected, out, *operands, attributes="", name=None, forms=both, scalars=""):
    inputs = {f"x{k}": operand for k, operand in enumerate(operands)}
    values = [f"%{key}" for key in inputs] + ["%zx", "%zw"] * bool(scalars)
    types = [f"!{key}" for key in inputs] + ["i32", "i32"] * bool(scalars)
    body = f"""{scalars}
      %y = linalg.{op} {attributes} ins({", ".join(values)} : {", ".join(types)})
          outs(%o : !o) -> !y"""
    return forms(name or op, body, expected.astype(out.dtype), o=out, **inputs)


ZERO_POINTS = "%zx = arith.constant 3 : i32\n%zw = arith.constant -5 : i32"


def _maps(loops, *results):
    maps = (f"affine_map<({', '.join(loops)}) -> ({', '.join(each)})>" for each in results)
    return f"indexing_maps = [{', '.join(maps)}]"


def elementwise():
    x, w, o = np.abs(floats(3, 5)) + 0.1, floats(3, 5) * 3, floats(3, 5)
    unary = {"abs": np.abs, "ceil": np.ceil, "floor": np.floor, "negf": np.negative}
    unary |= {"exp": np.exp, "tanh": np.tanh, "erf": np.vectorize(math.erf), "round": np.rint}
    unary |= {"reciprocal": np.reciprocal, "square": np.square, "copy": np.copy}
    positive = {"log": np.log, "sqrt": np.sqrt, "rsqrt": lambda a: a**-0.5}
    binary = {"add": np.add, "sub": np.subtract, "mul": np.multiply, "div": np.divide}
    binary |= {"max": np.maximum, "min": np.minimum, "powf": np.power}
    i, j, mask = integers(3, 5), integers(3, 5, low=1), floats(3, 5) > 0
    cases = [
        *(named(op, f(w), o, w, forms=dynamic) for op, f in unary.items()),
        *(named(op, f(x), o, x, forms=static) for op, f in positive.items()),
        *(named(op, f(x, w), o, x, w, forms=dynamic) for op, f in binary.items()),
        named("div_unsigned", i.view("u4") // j.view("u4"), i, i, j),
        named("div", np.trunc(i / j), i, i, j, name="div_signed"),
        named("select", np.where(mask, x, w), o, mask, x, w),
        named(
            "copy",
            i.view("u4"),
            o,
            i,
            attributes="{cast = #linalg.type_fn<cast_unsigned>}",
            name="copy_unsigned",
        ),
        named(
            "elementwise",
            x.T - w[0, :3],
            o.T.copy(),
            x,
            w[0, :3],
            attributes=f"kind=#linalg.elementwise_kind<sub> {_maps('ij', 'ji', 'j', 'ij')}",
        ),
    ]
    return [case for pair in cases for case in pair]


def products():
    sizes = dict(zip("bmnkpqr", (2, 3, 5, 4, 2, 3, 2), strict=True))

    def product(op, formula, *, name=None, attributes="", forms=dynamic, make=floats, view=None):
        x, w, o = (make(*map(sizes.get, axes)) for axes in formula.replace("->", ",").split(","))
        if make is integers:
            x, w = x.astype("i1"), w.astype("i1")
        factors = [each.view(view or each.dtype).astype("f8") for each in (x, w)]
        scalars = ZERO_POINTS * op.startswith("quantized")
        if scalars:
            factors = [factors[0] - 3, factors[1] + 5]
        options = {"name": name, "attributes": attributes, "forms": forms, "scalars": scalars}
        return named(op, o + np.einsum(formula, *factors), np.asarray(o), x, w, **options)

    unsigned = "{cast = #linalg.type_fn<cast_unsigned>}"
    return [
        *product("dot", "k,k->"),
        *product("matvec", "mk,k->m"),
        *product("vecmat", "k,kn->n", forms=static),
        *product("matmul", "mk,kn->mn", forms=both),
        *product("matmul", "km,nk->mn", name="turned", attributes=_maps("mnk", "km", "nk", "mn")),
        *product("matmul", "mk,kn->mn", name="bytes", make=integers),
        *product(
            "matmul", "mk,kn->mn", name="ubytes", make=integers, attributes=unsigned, view="u1"
        ),
        *product("batch_matmul", "bmk,bkn->bmn"),
        *product(
            "batch_matmul",
            "mk,bnk->bmn",
            name="shared",
            attributes=_maps("bmnk", "mk", "bnk", "bmn"),
        ),
        *product("batch_matvec", "bmk,bk->bm"),
        *product("batch_vecmat", "bk,bkn->bn"),
        *product("batch_reduce_matmul", "bmk,bkn->mn"),
        *product("contract", "kbm,nkb->nm", attributes=_maps("mnbk", "kbm", "nkb", "nm")),
        *product("mmt4d", "mkpr,nkqr->mnpq"),
        *product("batch_mmt4d", "bmkpr,bnkqr->bmnpq", forms=static),
        *product("quantized_matmul", "mk,kn->mn", make=integers),
        *product("quantized_batch_matmul", "bmk,bkn->bmn", make=integers, forms=static),
    ]


# Capitals are the axes of a window. For each op: its input, its filter and its output.
_CONVOLUTIONS = {
    "conv_1d": "w W w",
    "conv_2d": "hw HW hw",
    "conv_3d": "dhw DHW dhw",
    "conv_1d_ncw_fcw": "ncw fcW nfw",
    "conv_1d_nwc_wcf": "nwc Wcf nwf",
    "conv_2d_nchw_fchw": "nchw fcHW nfhw",
    "conv_2d_nchw_fchw_q": "nchw fcHW nfhw",
    "conv_2d_ngchw_fgchw": "ngchw fgcHW ngfhw",
    "conv_2d_ngchw_gfchw": "ngchw gfcHW ngfhw",
    "conv_2d_ngchw_gfchw_q": "ngchw gfcHW ngfhw",
    "conv_2d_nhwc_fhwc": "nhwc fHWc nhwf",
    "conv_2d_nhwc_fhwc_q": "nhwc fHWc nhwf",
    "conv_2d_nhwc_hwcf": "nhwc HWcf nhwf",
    "conv_2d_nhwc_hwcf_q": "nhwc HWcf nhwf",
    "conv_2d_nhwgc_gfhwc": "nhwgc gfHWc nhwgf",
    "conv_2d_nhwgc_gfhwc_q": "nhwgc gfHWc nhwgf",
    "conv_3d_ncdhw_fcdhw": "ncdhw fcDHW nfdhw",
    "conv_3d_ndhwc_dhwcf": "ndhwc DHWcf ndhwf",
    "conv_3d_ndhwc_dhwcf_q": "ndhwc DHWcf ndhwf",
    "depthwise_conv_1d_ncw_cw": "ncw cW ncw",
    "depthwise_conv_1d_nwc_wc": "nwc Wc nwc",
    "depthwise_conv_1d_nwc_wcm": "nwc Wcf nwcf",
    "depthwise_conv_2d_nchw_chw": "nchw cHW nchw",
    "depthwise_conv_2d_nhwc_hwc": "nhwc HWc nhwc",
    "depthwise_conv_2d_nhwc_hwc_q": "nhwc HWc nhwc",
    "depthwise_conv_2d_nhwc_hwcm": "nhwc HWcf nhwcf",
    "depthwise_conv_2d_nhwc_hwcm_q": "nhwc HWcf nhwcf",
    "depthwise_conv_3d_ncdhw_cdhw": "ncdhw cDHW ncdhw",
    "depthwise_conv_3d_ndhwc_dhwc": "ndhwc DHWc ndhwc",
    "depthwise_conv_3d_ndhwc_dhwcm": "ndhwc DHWcf ndhwcf",
}
_POOLS = {
    "nchw": ["max", "sum"],
    "ncw": ["max", "sum"],
    "ndhwc": ["max", "min", "sum"],
    "nhwc": ["max", "max_unsigned", "min", "min_unsigned", "sum"],
    "nwc": ["max", "max_unsigned", "min", "min_unsigned", "sum"],
}
_SIZES = {"n": 2, "g": 2, "c": 3, "f": 5, "d": 3, "h": 6, "w": 9, "D": 2, "H": 2, "W": 3}
_STRIDES, _DILATIONS = {"d": 1, "h": 1, "w": 2}, {"d": 1, "h": 3, "w": 2}


def _windows(x, layout, is_plain):
    """A view with the axes of a window last, their letters, and the op's attributes."""
    axes = [letter for letter in layout if letter in "dhw"]
    for letter in axes:
        stride, dilation = (1, 1) if is_plain else (_STRIDES[letter], _DILATIONS[letter])
        axis, span = layout.index(letter), (_SIZES[letter.upper()] - 1) * dilation + 1
        x = sliding_window_view(x, span, axis)[..., ::dilation]
        x = x.take(range(0, x.shape[axis], stride), axis)
    attributes = ", ".join(
        f"{name} = dense<{[table[letter] for letter in axes]}> : tensor<{len(axes)}xi64>"
        for name, table in (("strides", _STRIDES), ("dilations", _DILATIONS))
    )
    return x, "".join(axes).upper(), "" if is_plain else f"{{{attributes}}}"


def convolutions(constant_filters=False):
    cases = []
    for number, (op, layouts) in enumerate(_CONVOLUTIONS.items()):
        data, taps, result = layouts.split()
        is_quantized = op.endswith("_q")
        x, w = (
            (integers(*shape, dtype="i1") if is_quantized else floats(*shape))
            for shape in ([_SIZES[letter] for letter in axes] for axes in (data, taps))
        )
        windows, window, attributes = _windows(x.astype("f8"), data, "n" not in data)
        filters = w.astype("f8")
        if is_quantized:
            windows, filters = windows - 3, filters + 5
        sums = np.einsum(f"{data}{window},{taps}->{result}", windows, filters)
        o = (integers if is_quantized else floats)(*sums.shape)
        options = {"attributes": attributes, "scalars": ZERO_POINTS * is_quantized}
        forms = static if constant_filters or number % 2 else dynamic
        (case,) = named(op, o + sums, o, x, w, forms=forms, **options)
        cases.append(case.with_constants("x1") if constant_filters else case)
    return cases


def pools():
    cases = []
    for layout, kinds in _POOLS.items():
        for number, kind in enumerate(kinds):
            make = integers if kind.endswith("unsigned") else floats
            x = make(*map(_SIZES.get, layout))
            seen = "u4" if make is integers else "f4"
            windows, window, attributes = _windows(x.view(seen), layout, False)
            combine = {"max": np.maximum, "min": np.minimum, "sum": np.add}[kind[:3]]
            pooled = combine.reduce(windows, tuple(range(x.ndim, windows.ndim)))
            o, shape = make(*pooled.shape), make(*map(_SIZES.get, window))
            expected, forms = combine(o.view(seen), pooled), static if number % 2 else dynamic
            op = f"pooling_{layout}_{kind}"
            cases += named(op, expected, o, x, shape, attributes=attributes, forms=forms)
    return cases


def _random_numbers(rows, columns):
    row, column = np.indices((rows, columns))
    mixed = ((row + 42) * 1103515245 + 12345 + column).astype("i4").astype("i8")
    bits = (mixed * 1103515245 + 12345).astype("i4")
    return ((bits + 2147483647.0) * 3 * 2.3283064e-10 - 1).astype("f4")


def _packed(x, fill):
    """In tiles of 3 columns and 2 rows, with the outer axes swapped."""
    rows, columns = -(-x.shape[0] // 2), -(-x.shape[1] // 3)
    padding = (0, 2 * rows - x.shape[0]), (0, 3 * columns - x.shape[1])
    return (
        np.pad(x, padding, constant_values=fill).reshape(rows, 2, columns, 3).transpose(2, 0, 3, 1)
    )


def _packs():
    ragged, even = floats(5, 7), floats(4, 9)
    layout = "outer_dims_perm = [1, 0] inner_dims_pos = [1, 0] inner_tiles = "
    cases = []
    for forms, tiles in ((static, "[3, 2]"), (dynamic, "[%c3, %c2]")):
        start = "%c3 = arith.constant 3 : index\n%fill = arith.constant 9.0 : f32\n%y = linalg"
        end = f"{layout}{tiles} into %o : !x -> !o"
        padded, exact = _packed(ragged, 9).copy(), _packed(even, 0).copy()
        pad = "padding_value(%fill : f32)"
        cases += forms(
            "pack_padded", f"{start}.pack %x {pad} {end}", padded, x=ragged, o=0 * padded
        )
        cases += forms("pack", f"{start}.pack %x {end}", exact, x=even, o=0 * exact)
        cases += forms("unpack", f"{start}.unpack %x {end}", ragged, x=padded, o=0 * ragged)
    return cases


def _winograd():
    x, w, o = floats(1, 6, 6, 3), floats(2, 3, 3, 3), floats(1, 4, 4, 2)
    channels_first = (torch.from_numpy(each).permute(0, 3, 1, 2) for each in (x, w))
    expected = o + torch.conv2d(*channels_first).permute(0, 2, 3, 1).numpy()
    body = """
      %e0 = tensor.empty() : tensor<4x4x3x2xf32>
      %u = linalg.winograd_filter_transform fmr(F_2_3) ins(%w : !w)
          outs(%e0 : tensor<4x4x3x2xf32>) -> tensor<4x4x3x2xf32>
      %e1 = tensor.empty() : tensor<4x4x2x2x1x3xf32>
      %v = linalg.winograd_input_transform fmr(F_2_3) ins(%x : !x)
          outs(%e1 : tensor<4x4x2x2x1x3xf32>) -> tensor<4x4x2x2x1x3xf32>
      %us = tensor.collapse_shape %u [[0, 1], [2], [3]]
          : tensor<4x4x3x2xf32> into tensor<16x3x2xf32>
      %vs = tensor.collapse_shape %v [[0, 1], [2, 3, 4], [5]]
          : tensor<4x4x2x2x1x3xf32> into tensor<16x4x3xf32>
      %zeros = arith.constant dense<0.0> : tensor<16x4x2xf32>
      %ms = linalg.batch_matmul ins(%vs, %us : tensor<16x4x3xf32>, tensor<16x3x2xf32>)
          outs(%zeros : tensor<16x4x2xf32>) -> tensor<16x4x2xf32>
      %m = tensor.expand_shape %ms [[0, 1], [2, 3, 4], [5]] output_shape [4, 4, 2, 2, 1, 2]
          : tensor<16x4x2xf32> into tensor<4x4x2x2x1x2xf32>
      %y = linalg.winograd_output_transform fmr(F_2_3) ins(%m : tensor<4x4x2x2x1x2xf32>)
          outs(%o : !o) -> !y"""
    return static("winograd", body, expected, x=x, w=w, o=o)


def structured():
    x, v, cube = floats(3, 5), floats(5), floats(3, 4, 5)
    return [
        *both(
            "softmax",
            "%y = linalg.softmax dimension(0) ins(%x : !x) outs(%x : !x) -> !y",
            torch.from_numpy(x).softmax(0).numpy(),
            x=x,
        ),
        *both(
            "fill",
            """%v = tensor.extract %x[%c1, %c2] : !x
            %y = linalg.fill ins(%v : f32) outs(%x : !x) -> !y""",
            np.full_like(x, x[1, 2]),
            x=x,
        ),
        *both(
            "fill_rng_2d",
            """%low = arith.constant -1.0 : f64
            %high = arith.constant 2.0 : f64
            %seed = arith.constant 42 : i32
            %y = linalg.fill_rng_2d ins(%low, %high, %seed : f64, f64, i32) outs(%x : !x) -> !y""",
            _random_numbers(3, 5),
            x=x,
        ),
        *both(
            "broadcast",
            "%y = linalg.broadcast ins(%x : !x) outs(%o : !o) dimensions = [1]",
            np.broadcast_to(x[:, None], cube.shape),
            x=x,
            o=cube,
        ),
        *both(
            "transpose",
            "%y = linalg.transpose ins(%x : !x) outs(%o : !o) permutation = [2, 0, 1]",
            cube.transpose(2, 0, 1),
            x=cube,
            o=floats(5, 3, 4),
        ),
        *both(
            "map", "%y = linalg.map { arith.mulf } ins(%x, %x : !x, !x) outs(%x : !x)", x * x, x=x
        ),
        *both(
            "reduce",
            "%y = linalg.reduce { arith.addf } ins(%x : !x) outs(%o : !o) dimensions = [0, 1]",
            v + cube.sum((0, 1)),
            x=cube,
            o=v,
        ),
        *_packs(),
        *_winograd(),
    ]


def generic(name, loops, maps, kinds, body, expected, forms=both, **operands):
    """`kinds` has a p or an r for each loop. Operands named o... are outputs."""
    outs = [key for key in operands if key.startswith("o")]
    ins = [key for key in operands if not key.startswith(("o", "t"))]
    iterators = ", ".join('"parallel"' if kind == "p" else '"reduction"' for kind in kinds)

    def listed(keyword, keys):
        values, types = (", ".join(mark + key for key in keys) for mark in "%!")
        return f"{keyword}({values} : {types})" if keys else ""

    kind_of = {"float32": "f32", "int32": "i32", "int64": "i64"}
    elements = ", ".join(f"%e{key}: {kind_of[operands[key].dtype.name]}" for key in ins + outs)
    results = ", ".join(f"%y{k}" for k in range(len(outs))) if len(outs) > 1 else "%y"
    text = f"""{results} = linalg.generic
        {{{_maps(loops, *([each] for each in maps))}, iterator_types = [{iterators}]}}
        {listed("ins", ins)} {listed("outs", outs)} {{
      ^bb0({elements}):
        {body}
      }} -> ({", ".join(f"!{key}" for key in outs)})"""
    return forms(name, text, expected, **operands)


def generics():
    x, v, square, long = floats(3, 37), floats(4), floats(4, 4), floats(37)
    copy, add = "linalg.yield %ex : f32", "%s = arith.addf %eo, %ex : f32\nlinalg.yield %s : f32"
    diagonal, spread, tokens = square.copy(), long.copy(), integers(6, low=0, high=3, dtype="i8")
    np.fill_diagonal(diagonal, v)
    spread[1:8:2] = v
    overlapped, skewed = long.copy(), long[3 + np.subtract.outer(range(4), range(4))]
    for row in range(4):
        overlapped[2 * row : 2 * row + 4] += square[row]
    return [
        *generic("diagonal", "i", ["i, i", "i"], "p", copy, square.diagonal(), x=square, o=v),
        *generic("set_diagonal", "i", ["i", "i, i"], "p", copy, diagonal, x=v, o=square),
        *generic("spread", "i", ["i", "2 * i + 1"], "p", copy, spread, x=v, o=long),
        *generic("overlap", "ij", ["i, j", "2 * i + j"], "pr", add, overlapped, x=square, o=long),
        *generic("reverse", "i", ["36 - i", "i"], "p", copy, long[::-1], x=long, o=long),
        *generic("skew", "ij", ["3 + i - j", "i, j"], "pp", copy, skewed, x=long, o=square),
        *generic("one_row", "i", ["2, i", "i"], "p", copy, x[2], x=x, o=long),
        *generic(
            "repeat", "i", ["i floordiv 10", "i"], "p", copy, v[np.arange(37) // 10], x=v, o=long
        ),
        *generic("tile", "i", ["i mod 4", "i"], "p", copy, v[np.arange(37) % 4], x=v, o=long),
        *generic(
            "keeps_axis", "ij", ["i, j", "i, 0"], "pr", add, x[:, :1] + x.sum(1, keepdims=True),
            x=x, o=x[:, :1].copy(),
        ),
        *generic("last", "ij", ["i, j", "i"], "pr", copy, x[:, -1], x=x, o=v[:3]),
        *generic(
            "in_order", "ij", ["i, j", "i"], "pr",
            """%half = arith.constant 0.5 : f32
            %kept = arith.mulf %eo, %half : f32
            %s = arith.addf %kept, %ex : f32
            linalg.yield %s : f32""",
            (x @ 0.5 ** np.arange(36, -1, -1)).astype("f4"), x=x, o=v[:3],
        ),
        *generic(
            "differences", "ij", ["i, j", "i"], "pr",
            "%s = arith.subf %ex, %eo : f32\nlinalg.yield %s : f32",
            (x @ (-1.0) ** np.arange(37) - v[:3]).astype("f4"), x=x, o=v[:3],
        ),
        *generic(
            "argmax", "ij", ["i, j", "i", "i"], "pr",
            """%j = linalg.index 1 : index
            %at = arith.index_cast %j : index to i64
            %wins = arith.cmpf ogt, %ex, %eo : f32
            %most = arith.maximumf %ex, %eo : f32
            %where = arith.select %wins, %at, %eo2 : i64
            linalg.yield %most, %where : f32, i64""",
            [x.max(1), x.argmax(1)], x=x, o=np.full(3, -np.inf, "f4"), o2=np.zeros(3, "i8"),
        ),
        *generic(
            "lookup", "ij", ["i", "i, j"], "pp",
            """%row = arith.index_cast %ex : i64 to index
            %known = arith.cmpi sge, %row, %c0 : index
            cf.assert %known, "a token is negative"
            %j = linalg.index 1 : index
            %e = tensor.extract %table[%row, %j] : !table
            linalg.yield %e : f32""",
            x[tokens], x=tokens, table=x, o=floats(6, 37),
        ),
        *generic(
            "reads_its_output", "i", ["i"], "p",
            """%i = linalg.index 0 : index
            %back = affine.apply affine_map<(i) -> (36 - i)>(%i)
            %e = tensor.extract %o[%back] : !o
            %s = arith.addf %e, %eo : f32
            linalg.yield %s : f32""",
            long + long[::-1], o=long,
        ),
        *generic(
            "control_flow", "i", ["i", "i"], "p",
            """%i = linalg.index 0 : index
            %sum = scf.for %j = %c0 to %i step %c1 iter_args(%s = %ex) -> f32 {
              %e = tensor.extract %x[%j] : !x
              %n = arith.addf %s, %e : f32
              scf.yield %n : f32
            }
            %rises = arith.cmpf ogt, %sum, %ex : f32
            %r = scf.if %rises -> f32 { scf.yield %sum : f32 } else { scf.yield %ex : f32 }
            linalg.yield %r : f32""",
            np.maximum(long.cumsum(), long), x=long, o=long,
        ),
        *generic(
            "makes_tensors", "i", ["i", "i"], "p",
            """%i = linalg.index 0 : index
            %pair = tensor.from_elements %ex, %eo : tensor<2xf32>
            %odd = arith.remui %i, %c2 : index
            %e = tensor.extract %pair[%odd] : tensor<2xf32>
            linalg.yield %e : f32""",
            np.where(np.arange(37) % 2, x[0], long), x=long, o=x[0],
        ),
    ]  # fmt: skip
