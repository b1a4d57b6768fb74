"""Seeded programs in upstream's dialects keep their meaning as they become our ops."""

import itertools
import operator
import random

import numpy as np

import rnnexport


def compile_methods(tmp_path, functions):
    (path := tmp_path / "program.mlir").write_text("\n".join(functions))
    return rnnexport.compile(path)


def tensor(shape, element="f32"):
    return "tensor<" + "".join(f"{size}x" for size in shape) + element + ">"


def constant(array):
    return f'arith.constant dense<"0x{array.tobytes().hex()}"> : {tensor(array.shape)}'


def random_nest(number, rng):
    """A product or an elementwise op, with any order of axes. Returns it, its inputs and result."""
    sizes = {loop: rng.choice([1, 2, 3, 5]) for loop in "abcde"[: rng.randint(1, 5)]}
    loops = list(sizes)
    summed = [loop for loop in loops if number % 3 and rng.random() < 0.4]
    axes = [[], [], [loop for loop in loops if loop not in summed]]
    for loop in loops:
        for side in [0, 1] if loop in summed else rng.choice([[0], [1], [0], [1], [0, 1], []]):
            axes[side].append(loop)
    for each in axes:
        rng.shuffle(each)
    noise = np.random.default_rng(number)
    arrays = [noise.standard_normal([sizes[loop] for loop in each], np.float32) for each in axes]
    fixed, hidden = rng.choice([0, 1, None]), rng.sample(loops, rng.randint(0, len(loops)))
    types = [
        tensor("?" if loop in hidden and side != fixed else sizes[loop] for loop in each)
        for side, each in enumerate(axes)
    ]
    given = [side for side in range(3) if side != fixed]
    maps = ", ".join(f"affine_map<({', '.join(loops)}) -> ({', '.join(each)})>" for each in axes)
    kinds = ", ".join('"reduction"' if loop in summed else '"parallel"' for loop in loops)
    text = f"""
    func.func @f{number}({", ".join(f"%v{side}: {types[side]}" for side in given)}) -> {types[2]} {{
      {"" if fixed is None else f"%v{fixed} = {constant(arrays[fixed])}"}
      %y = linalg.generic {{indexing_maps = [{maps}], iterator_types = [{kinds}]}}
          ins(%v0, %v1 : {types[0]}, {types[1]}) outs(%v2 : {types[2]}) {{
      ^bb0(%a: f32, %b: f32, %c: f32):
        %product = arith.mulf %a, %b : f32
        %sum = arith.addf %c, %product : f32
        linalg.yield %sum : f32
      }} -> {types[2]}
      return %y : {types[2]}
    }}"""
    left, right, out = map("".join, axes)
    products = np.einsum(f"{left},{right},{out}->{out}", *arrays[:2], np.ones_like(arrays[2]))
    return text, [arrays[side] for side in given], arrays[2] + products


def test_nests_with_any_maps(each_target, tmp_path):
    rng = random.Random(18)
    nests = [random_nest(number, rng) for number in range(36)]
    compiled = compile_methods(tmp_path, [text for text, *_ in nests])
    for number, (text, inputs, expected) in enumerate(nests):
        result = getattr(compiled, f"f{number}")(*inputs)
        np.testing.assert_allclose(result, expected, atol=1e-5, err_msg=text)


def wrap(number):
    return (number + 128) % 256 - 128


TESTS = {"slt": operator.lt, "sle": operator.le, "sgt": operator.gt, "sge": operator.ge}


def trips_of(test, start, bound, step):
    """The sum of the counter's values and its last one, or None for an endless loop."""
    total = 0
    for _ in range(300):
        if not test(start, bound):
            return total, start
        total, start = total + start, wrap(start + step)
    return None


def test_counted_whiles_wrap_as_their_counters_do(tmp_path):
    forms = list(itertools.product(TESTS, (1, 3, -1, -3), ("%given", "%near_end")))
    functions = [
        f"""
        func.func @f{number}(%ends: tensor<2xi8>) -> tensor<2xi32> {{
          %c0 = arith.constant 0 : index
          %c1 = arith.constant 1 : index
          %start = tensor.extract %ends[%c0] : tensor<2xi8>
          %given = tensor.extract %ends[%c1] : tensor<2xi8>
          %zero = arith.constant 0 : i32
          %step = arith.constant {step} : i8
          %near_end = arith.constant {126 if step > 0 else -127} : i8
          %r:2 = scf.while (%total = %zero, %i = %start) : (i32, i8) -> (i32, i8) {{
            %more = arith.cmpi {name}, %i, {bound} : i8
            scf.condition(%more) %total, %i : i32, i8
          }} do {{
          ^bb0(%total: i32, %i: i8):
            %wide = arith.extsi %i : i8 to i32
            %sum = arith.addi %total, %wide : i32
            %next = arith.addi %i, %step : i8
            scf.yield %sum, %next : i32, i8
          }}
          %last = arith.extsi %r#1 : i8 to i32
          %both = tensor.from_elements %r#0, %last : tensor<2xi32>
          return %both : tensor<2xi32>
        }}"""
        for number, (name, step, bound) in enumerate(forms)
    ]
    compiled = compile_methods(tmp_path, functions)
    for number, (name, step, bound) in enumerate(forms):
        for start, given in itertools.product((-128, -127, -5, 0, 7, 125, 127), repeat=2):
            end = given if bound == "%given" else 126 if step > 0 else -127
            if expected := trips_of(TESTS[name], start, end, step):
                result = getattr(compiled, f"f{number}")(np.int8([start, given]))
                assert tuple(result) == expected, forms[number]


STEPS = {
    "addi": lambda a, b: wrap(a + b),
    "subi": lambda a, b: wrap(a - b),
    "muli": lambda a, b: wrap(a * b),
    "minsi": min,
    "maxsi": max,
}
COMPARISONS = {
    **TESTS,
    "eq": operator.eq,
    "ne": operator.ne,
    "ult": lambda a, b: a % 256 < b % 256,
    "uge": lambda a, b: a % 256 >= b % 256,
}


def random_positions(number, rng):
    """A loop that computes in i8 with its counter and trip count, and a function that does too."""
    trips, constants = rng.choice([None, 5, 100, 200]), rng.sample([-100, -1, 0, 1, 2, 4, 99], 3)
    steps = [
        (rng.choice([*STEPS, *STEPS, *COMPARISONS]), *rng.choices(range(last), k=2))
        for last in range(5, 13)
    ]
    lines = [f"%v{place} = arith.constant {each} : i8" for place, each in enumerate(constants, 2)]
    for place, (name, a, b) in enumerate(steps, 5):
        if name in STEPS:
            lines += [f"%v{place} = arith.{name} %v{a}, %v{b} : i8"]
        else:
            lines += [f"%p{place} = arith.cmpi {name}, %v{a}, %v{b} : i8"]
            lines += [f"%v{place} = arith.select %p{place}, %v0, %v{place - 1} : i8"]
    text = f"""
    func.func @f{number}(%count: tensor<i8>) -> tensor<?x8xi8> {{
      %given = tensor.extract %count[] : tensor<i8>
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %n = {f"arith.constant {trips} :" if trips else "arith.index_cast %given : i8 to"} index
      %empty = tensor.empty(%n) : tensor<?x8xi8>
      %all = scf.for %t = %c0 to %n step %c1 iter_args(%rows = %empty) -> tensor<?x8xi8> {{
        %v0 = arith.index_cast %t : index to i8
        %v1 = arith.index_cast %n : index to i8
        {chr(10).join(lines)}
        %row = tensor.from_elements {", ".join(f"%v{k}" for k in range(5, 13))} : tensor<8xi8>
        %next = tensor.insert_slice %row into %rows[%t, 0] [1, 8] [1, 1]
            : tensor<8xi8> into tensor<?x8xi8>
        scf.yield %next : tensor<?x8xi8>
      }}
      return %all : tensor<?x8xi8>
    }}"""

    def row(t, count):
        values = [wrap(t), wrap(count), *constants]
        for name, a, b in steps:
            if name in STEPS:
                values.append(STEPS[name](values[a], values[b]))
            else:
                values.append(values[0 if COMPARISONS[name](values[a], values[b]) else -1])
        return values[5:]

    return text, lambda given: [row(t, trips or given) for t in range(trips or given)]


def test_only_what_a_range_proves_is_dropped(tmp_path, seed=0):
    rng = random.Random(seed)
    programs = [random_positions(number, rng) for number in range(40)]
    compiled = compile_methods(tmp_path, [text for text, _ in programs])
    for number, (text, reference) in enumerate(programs):
        for given in (1, 3, 127):
            assert getattr(compiled, f"f{number}")(np.int8(given)).tolist() == reference(given), (
                text
            )
