"""Each op of tensor, scf, affine and func, and the few of other dialects that are taken."""

import numpy as np
from contract_harness import both, dynamic, floats, integers, static


def _with(array, where, value):
    changed = array.copy()
    changed[where] = value
    return changed


def slices():
    x, piece, cube, n = floats(5, 8), floats(2, 3), floats(5, 2, 2), np.array([1, 2, 3])
    read = "\n".join(
        f"%w{k} = tensor.extract %n[%c{k}] : !n\n%n{k} = arith.index_cast %w{k} : i64 to index"
        for k in range(3)
    )
    return [
        *static(
            "extract_slice",
            """%y0 = tensor.extract_slice %x[1, 2] [2, 3] [2, 2] : !x to !y0
            %y1 = tensor.extract_slice %x[4, 7] [1, 4] [1, -2] : !x to !y1""",
            [x[1:4:2, 2:7:2], x[4, ::-2]],
            x=x,
        ),
        *dynamic(
            "extract_slice",
            f"""{read}
            %back = arith.subi %c0, %n0 : index
            %y0 = tensor.extract_slice %x[%n0, %n1] [%n1, %n2] [%n1, %n0] : !x to !y0
            %y1 = tensor.extract_slice %x[%n1, %n2] [1, %n2] [1, %back] : !x to !y1
            %y2 = tensor.extract_slice %x[%n1, 0] [1, %n2] [1, %c0] : !x to !y2""",
            [x[1:4:2, 2:5], x[2, 3:0:-1], x[2, [0, 0, 0]]],
            x=x,
            n=n,
        ),
        *static(
            "insert_slice",
            """%y0 = tensor.insert_slice %p into %x[1, 2] [2, 3] [2, 2] : !p into !x
            %y1 = tensor.insert_slice %p into %x[4, 7] [2, 3] [-1, -2] : !p into !x""",
            [_with(x, np.s_[1:4:2, 2:7:2], piece), _with(x, np.s_[4:2:-1, 7:2:-2], piece)],
            x=x,
            p=piece,
        ),
        *dynamic(
            "insert_slice",
            f"""{read}
            %y = tensor.insert_slice %p into %x[%n0, %n1] [%n1, %n2] [%n1, 1] : !p into !x""",
            _with(x, np.s_[1:4:2, 2:5], piece),
            x=x,
            p=piece,
            n=n,
        ),
        *static(
            "steps_on_unit_axes",
            """%y0 = tensor.extract_slice %x[1, 0, 1] [3, 1, 1] [1, -1, 2] : !x to !y0
            %y1 = tensor.insert_slice %y0 into %x[0, 1, 0] [3, 1, 1] [2, 3, -1] : !y0 into !x""",
            [cube[1:4, 0, 1:], _with(cube, np.s_[::2, 1, :1], cube[1:4, 0, 1:])],
            x=cube,
        ),
        *dynamic(
            "unread_output",
            """%ones = arith.constant dense<1.0> : tensor<5x8xf32>
            %start = tensor.cast %ones : tensor<5x8xf32> to !x
            %y = scf.for %t = %c0 to %c2 step %c1 iter_args(%h = %start) -> !x {
              %next = linalg.add ins(%h, %x : !x, !x) outs(%h : !x) -> !x
              scf.yield %next : !x
            }""",
            1 + 2 * x,
            x=x,
        ),
        *both(
            "elements",
            f"""{read}
            %e = tensor.extract %x[%n0, %n2] : !x
            %y0 = tensor.insert %e into %x[%n2, %n1] : !x
            %rank = tensor.rank %x : !x
            %size = tensor.dim %x, %n0 : !x
            %pair = tensor.from_elements %rank, %size : tensor<2xindex>
            %narrow = arith.index_castui %pair : tensor<2xindex> to tensor<2xi32>
            %y1 = tensor.cast %narrow : tensor<2xi32> to !y1""",
            [_with(x, (3, 2), x[1, 3]), np.int32([2, 8])],
            x=x,
            n=n,
        ),
        *dynamic(
            "new_tensors",
            f"""{read}
            %e = tensor.extract %x[%c0, %c0] : !x
            %y0 = tensor.splat %e[%n1, %n2] : !y0
            %y1 = tensor.generate %n1, %n2 {{
            ^bb0(%i: index, %j: index):
              %turned = tensor.extract %x[%j, %i] : !x
              tensor.yield %turned : f32
            }} : !y1
            %room = bufferization.alloc_tensor(%n1, %n2) : !y1
            %y2 = bufferization.materialize_in_destination %y1 in %room : (!y1, !y1) -> !y1
            %anything = ub.poison : f32
            %never = arith.cmpi eq, %n0, %c0 : index
            %chosen = arith.select %never, %anything, %e : f32
            %y3 = tensor.from_elements %chosen : tensor<f32>""",
            [np.full((2, 3), x[0, 0]), x[:3, :2].T, x[:3, :2].T, x[0, 0]],
            x=x,
            n=n,
        ),
        *both(
            "self_inverse",
            """%d = arith.subi %i, %j : !i
            %y = arith.subi %d, %i : !i""",
            -(j := integers(7)),
            i=integers(7),
            j=j,
        ),
    ]


def shapes():
    x, cube = floats(4, 6), floats(2, 3, 4)
    rows, columns = np.indices((7, 9))
    indices = np.array([[[1, 3], [0, 0], [1, 2]], [[0, 3], [1, 1], [0, 1]]], "i4")
    gathered = cube[indices[..., 0], :, indices[..., 1]]
    updates = floats(2, 3, 3)
    pad = """%y = tensor.pad %x low[{}] high[{}] {{
            ^bb0(%i: index, %j: index):
              {}
              tensor.yield %v : f32
            }} : !x to !y"""
    by_position = """%sum = arith.addi %i, %j : index
              %wide = arith.index_cast %sum : index to i32
              %v = arith.sitofp %wide : i32 to f32"""
    nine = "%v = arith.constant 9.0 : f32"
    padded = np.pad(x, ((1, 2), (2, 1)), constant_values=9)
    return [
        *both(
            "collapse_shape",
            "%y = tensor.collapse_shape %x [[0, 1], [2]] : !x into !y",
            cube.reshape(6, 4),
            x=cube,
        ),
        *static(
            "expand_shape",
            "%y = tensor.expand_shape %x [[0], [1, 2]] output_shape [4, 2, 3] : !x into !y",
            x.reshape(4, 2, 3),
            x=x,
        ),
        *dynamic(
            "expand_shape",
            """%rows = tensor.dim %x, %c0 : !x
            %columns = tensor.dim %x, %c1 : !x
            %half = arith.divui %columns, %c2 : index
            %y = tensor.expand_shape %x [[0], [1, 2]] output_shape [%rows, %c2, %half]
                : !x into !y""",
            x.reshape(4, 2, 3),
            x=x,
        ),
        *both(
            "reshape",
            """%shape = tensor.cast %s : !s to tensor<3xi32>
            %y = tensor.reshape %x(%shape) : (!x, tensor<3xi32>) -> !y""",
            x.reshape(3, 2, 4),
            x=x,
            s=np.int32([3, 2, 4]),
        ),
        *both(
            "concat",
            "%y = tensor.concat dim(1) %x, %w, %x : (!x, !w, !x) -> !y",
            np.concatenate([x, x[:, :2] + 1, x], 1),
            x=x,
            w=x[:, :2] + 1,
        ),
        *dynamic(
            "single_element",
            """%y0 = tensor.collapse_shape %x [] : !x into !y0
            %y1 = tensor.expand_shape %y0 [] output_shape [%c1] : !y0 into !y1""",
            [x[0, 0], x[0, :1]],
            x=x[:1, :1],
        ),
        *dynamic(
            "select_a_whole_tensor",
            """%which = tensor.extract %p[] : !p
            %chosen = arith.select %which, %x, %w : !x
            %y = arith.negf %chosen : !x""",
            -x[:2, :3],
            p=False,
            x=x,
            w=x[:2, :3],
        ),
        *both("bitcast", "%y = tensor.bitcast %x : !x to !y", x.view("i4"), x=x),
        *both("pad", pad.format("1, 2", "2, 1", nine), padded, x=x),
        *dynamic("pad_by_values", pad.format("%c1, %c2", "%c2, 1", nine), padded, x=x),
        *both(
            "pad_by_position",
            pad.format("1, 2", "2, 1", by_position),
            _with((rows + columns).astype("f4"), np.s_[1:5, 2:8], x),
            x=x,
        ),
        *both("crop", pad.format("-1, 2", "2, -1", nine), padded[2:, :-2], x=x),
        *static(
            "gather",
            """%y0 = tensor.gather %x[%i] gather_dims([0, 2]) : (!x, !i) -> !y0
            %y1 = tensor.gather %x[%i] gather_dims([0, 2]) : (!x, !i) -> !y1""",
            [gathered, gathered[:, :, None, :, None]],
            x=cube,
            i=indices,
        ),
        *dynamic(
            "gather",
            """%at = tensor.cast %i : !i to tensor<?x?x2xi32>
            %y = tensor.gather %x[%at] gather_dims([0, 2]) : (!x, tensor<?x?x2xi32>) -> !y""",
            gathered,
            x=cube,
            i=indices,
        ),
        *static(
            "scatter",
            "%y = tensor.scatter %u into %x[%i] scatter_dims([0, 2]) unique : (!u, !x, !i) -> !y",
            _with(cube, (indices[..., 0], slice(None), indices[..., 1]), updates),
            x=cube,
            i=indices,
            u=updates,
        ),
    ]


def _visits(name, kind, expected, unsigned=""):
    """The sum of a loop's counter, and the number of its trips."""
    bounds = expected.start, expected.stop, expected.step
    widen = "arith.extui" if unsigned else "arith.extsi"
    body = f"""
      %low = tensor.extract %n[%c0] : !n
      %high = tensor.extract %n[%c1] : !n
      %step = tensor.extract %n[%c2] : !n
      %zero = arith.constant 0 : i64
      %one = arith.constant 1 : i64
      %r:2 = scf.for {unsigned} %i = %low to %high step %step iter_args(%s = %zero, %t = %zero)
          -> (i64, i64) : i{8 * np.dtype(kind).itemsize} {{
        %wide = {widen} %i : i{8 * np.dtype(kind).itemsize} to i64
        %sum = arith.addi %s, %wide : i64
        %trips = arith.addi %t, %one : i64
        scf.yield %sum, %trips : i64, i64
      }}
      %y = tensor.from_elements %r#0, %r#1 : !y"""
    return static(
        name, body, np.array([sum(expected), len(expected)]), n=np.array(bounds).astype(kind)
    )


def loops():
    x, h, g = floats(5, 4), floats(4), floats(4)
    row = "%row = tensor.extract_slice %x[%t, 0] [1, %width] [1, 1] : !x to tensor<?xf32>"
    sizes = "%steps = tensor.dim %x, %c0 : !x\n%width = tensor.dim %x, %c1 : !x"
    first, second = h, g
    for step in x:
        first, second = np.tanh(second + step), first
    return [
        *_visits("for_i32", "i4", range(-7, 20, 4)),
        *_visits("for_i8", "i1", range(-100, 127, 50)),
        *_visits("for_never", "i2", range(5, 2)),
        *_visits("for_unsigned", "i4", range(2**31 - 3, 2**31 + 4, 2), "unsigned"),
        *dynamic(
            "for_swaps",
            f"""{sizes}
            %y0, %y1 = scf.for %t = %c0 to %steps step %c1 iter_args(%a = %h, %b = %g)
                -> (!h, !g) {{
              {row}
              %sum = arith.addf %b, %row : !h
              %next = math.tanh %sum : !h
              scf.yield %next, %a : !h, !g
            }}""",
            [first, second], x=x, h=h, g=g,
        ),
        *dynamic(
            "for_grows",
            f"""{sizes}
            %none = tensor.empty() : tensor<0xf32>
            %start = tensor.cast %none : tensor<0xf32> to !y0
            %y0, %y1 = scf.for %t = %c1 to %steps step %c2 iter_args(%a = %start, %b = %start)
                -> (!y0, !y1) {{
              {row}
              %appended = tensor.concat dim(0) %a, %row : (!y0, !y0) -> !y0
              %prepended = tensor.concat dim(0) %row, %b : (!y0, !y0) -> !y0
              scf.yield %appended, %prepended : !y0, !y1
            }}""",
            [x[[1, 3]].ravel(), x[[3, 1]].ravel()], x=x,
        ),
        *dynamic(
            "while_shrinks",
            """%y, %count = scf.while (%a = %h) : (!h) -> (!h, index) {
              %size = tensor.dim %a, %c0 : !h
              %long = arith.cmpi sgt, %size, %c2 : index
              scf.condition(%long) %a, %size : !h, index
            } do {
            ^bb0(%a: !h, %size: index):
              %less = arith.subi %size, %c1 : index
              %rest = tensor.extract_slice %a[1] [%less] [1] : !h to !h
              %next = arith.addf %rest, %rest : !h
              scf.yield %next : !h
            }""",
            4 * h[2:], h=h,
        ),
        *both(
            "while_on_data",
            """%limit = arith.constant 100.0 : f32
            %y = scf.while (%a = %h) : (!h) -> !h {
              %doubled = arith.addf %a, %a : !h
              %first = tensor.extract %doubled[%c0] : !h
              %small = arith.cmpf olt, %first, %limit : f32
              scf.condition(%small) %doubled : !h
            } do {
            ^bb0(%a: !h):
              scf.yield %a : !h
            }""",
            np.float32([192, -64, 32]), h=np.float32([3, -1, 0.5]),
        ),
        *both(
            "forall",
            f"""{sizes}
            %y0, %y1 = scf.forall (%t, %j) = (0, 1) to (%steps, %width) step (1, 2)
                shared_outs(%a = %x, %b = %x) -> (!x, !x) {{
              %old = tensor.extract_slice %a[%t, %j] [1, 1] [1, 1] : !x to tensor<1xf32>
              %new = arith.negf %old : tensor<1xf32>
              %left = affine.apply affine_map<(j) -> (j - 1)>(%j)
              scf.forall.in_parallel {{
                tensor.parallel_insert_slice %new into %b[%t, %left] [1, 1] [1, 1]
                    : tensor<1xf32> into !x
                tensor.parallel_insert_slice %new into %a[%t, %j] [1, 1] [1, 1]
                    : tensor<1xf32> into !x
              }}
            }}""",
            [_with(x, np.s_[:, 1::2], -x[:, 1::2]), _with(x, np.s_[:, ::2], -x[:, 1::2])], x=x,
        ),
        *both(
            "parallel",
            f"""{sizes}
            %one = arith.constant 1.0 : f32
            %r:2 = scf.parallel (%t, %j) = (%c1, %c0) to (%steps, %width) step (%c1, %c2)
                init (%one, %one) -> (f32, f32) {{
              %e = tensor.extract %x[%t, %j] : !x
              scf.reduce(%e, %e : f32, f32) {{
              ^bb0(%a: f32, %b: f32):
                %sum = arith.addf %a, %b : f32
                scf.reduce.return %sum : f32
              }}, {{
              ^bb0(%a: f32, %b: f32):
                %product = arith.mulf %a, %b : f32
                scf.reduce.return %product : f32
              }}
            }}
            %pair = tensor.from_elements %r#0, %r#1 : tensor<2xf32>
            %y = tensor.cast %pair : tensor<2xf32> to !y""",
            np.float32([1 + x[1:, ::2].sum(), x[1:, ::2].prod()]), x=x,
        ),
        *both(
            "branches",
            f"""{sizes}
            %y = scf.for %t = %c0 to %steps step %c1 iter_args(%a = %h) -> !h {{
              %next = scf.index_switch %t -> !h
              case 3 {{
                %negated = scf.execute_region -> !h {{
                  %n = arith.negf %a : !h
                  scf.yield %n : !h
                }}
                scf.yield %negated : !h
              }}
              case 1 {{ scf.yield %a : !h }}
              default {{
                %is_first = arith.cmpi eq, %t, %c0 : index
                %sum = scf.if %is_first -> !h {{ scf.yield %g : !h }} else {{
                  %s = arith.addf %a, %h : !h
                  scf.yield %s : !h
                }}
                scf.yield %sum : !h
              }}
              scf.yield %next : !h
            }}""",
            -(g + h) + h, x=x, h=h, g=g,
        ),
    ]  # fmt: skip


def affine():
    x, numbers = floats(5, 8), np.array([-7, 23, 4])
    read = "\n".join(
        f"%w{k} = tensor.extract %n[%c{k}] : !n\n%n{k} = arith.index_cast %w{k} : i64 to index"
        for k in range(3)
    )
    return [
        *static(
            "affine_numbers",
            f"""{read}
            %a = affine.apply affine_map<(i) -> (i floordiv 2 + 10 * (i ceildiv 2) + i mod 3)>(%n0)
            %b = affine.apply affine_map<(i)[s] -> (i floordiv s + 10 * (i mod s))>(%n0)[%n2]
            %c = affine.min affine_map<(i, j) -> (i, j - 40, 0)>(%n0, %n1)
            %d = affine.max affine_map<(i, j) -> (i, j * 2)>(%n0, %n1)
            %e:3 = affine.delinearize_index %n1 into (2, %n2, 3) : index, index, index
            %f = affine.linearize_index [%c1, %c2, %c1] by (2, %n2, 3) : index
            %all = tensor.from_elements %a, %b, %c, %d, %e#0, %e#1, %e#2, %f : tensor<8xindex>
            %y = arith.index_cast %all : tensor<8xindex> to !y""",
            np.array([-4 - 30 + 2, -2 + 10, -17, 46, *np.unravel_index(23, (2, 4, 3)), 19]),
            n=numbers,
        ),
        *both(
            "affine_loops",
            """%width = tensor.dim %x, %c1 : !x
            %y = affine.for %i = 1 to min affine_map<()[s] -> (s, 5)>()[%width] step 2
                iter_args(%a = %x) -> !x {
              %sum = affine.parallel (%j) = (0) to (symbol(%width)) step (3)
                  reduce ("addf") -> f32 {
                %e = tensor.extract %x[%i, %j] : !x
                affine.yield %e : f32
              }
              %v = affine.if affine_set<(i) : (i - 2 >= 0)>(%i) -> f32 {
                %negated = arith.negf %sum : f32
                affine.yield %negated : f32
              } else {
                affine.yield %sum : f32
              }
              %next = tensor.insert %v into %a[%i, %c0] : !x
              affine.yield %next : !x
            }""",
            _with(x, ([1, 3], 0), [x[1, ::3].sum(), -x[3, ::3].sum()]),
            x=x,
        ),
    ]
