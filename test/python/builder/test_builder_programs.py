"""Control flow, state and folding, checked by running what the builder writes."""

import numpy as np
import pytest

from rnnexport import InputError, UnsupportedError
from rnnexport._builder import (
    arith,
    checks,
    context,
    control,
    indexing,
    layout,
    program,
    reduce,
    sizes,
    slicing,
    tensors,
)
from rnnexport._builder.control import Step
from rnnexport._builder.dtypes import BOOL, F32, I32, I64
from rnnexport._builder.slots import UNDEFINED
from rnnexport._compiler import compile_mlir
from rnnexport._importers.torch import aten


def build(function, **inputs):
    with context.Builder():
        arguments = [program.add_input(name, *spec) for name, spec in inputs.items()]
        return program.finish([(f"y{k}", y) for k, y in enumerate(function(*arguments))])


def compiled(function, **inputs):
    module = build(function, **inputs)
    return compile_mlir(module.text, module.weights)


def rows(steps, width=2):
    return np.arange(steps * width, dtype=F32).reshape(steps, width) + 1


def assert_equal(got, expected):
    for a, b in zip(got, expected, strict=True):
        assert np.shape(a) == np.shape(b)
        np.testing.assert_allclose(a, b)


MATRIX, FLAG, COUNT = (F32, ["T", 2]), (BOOL, []), (I64, [])


def test_branches_join_sizes_numbers_and_undefined_values():
    def model(x, flag):
        total = tensors.item(reduce.combine(x, "add"))
        results = control.cond(
            flag,
            lambda: [layout.concat([x, x], 0), 3, total, arith.negate(x), None],
            lambda: [slicing.slice_axis(x, 0, 1), x.shape[0], 0.5, UNDEFINED, None],
        )
        assert results.pop() is None
        return results

    run, x = compiled(model, x=MATRIX, flag=FLAG), rows(4)
    assert_equal(run(x, np.array(True)), [np.concatenate([x, x]), 3, 36, -x])
    assert_equal(run(x, np.array(False))[:3], [x[1:], 4, 0.5])


def test_a_failing_branch_fails_only_when_taken_and_teaches_its_condition():
    def model(x, n):
        def refuse():
            checks.fail("{} got {} rows", "{model}", x.shape[0])

        def ill_shaped():
            return [layout.reshape(slicing.select(x, 0, tensors.item(n)), [5])]

        control.cond(sizes.ne(x.shape[0], y.shape[0]), refuse, list)
        assert x.shape == y.shape
        return control.cond(arith.less(n, 0), lambda: [arith.add(x, y)], ill_shaped)

    with context.Builder():
        x, y = (program.add_input(name, F32, [None, 2]) for name in "xy")
        module = program.finish([("z", model(x, program.add_input("n", *COUNT))[0])])
    run = compile_mlir(module.text, module.weights)
    np.testing.assert_array_equal(run(rows(3), rows(3), np.array(-1)), 2 * rows(3))
    for y, n, message in ((4, -1, "{model} got 3 rows"), (3, 1, "reshape"), (3, 8, "index 8")):
        with pytest.raises(InputError, match=message):
            run(rows(3), rows(y), np.array(n))


def test_the_example_decides_between_branches_of_different_rank():
    def model(x):
        return control.cond(sizes.eq(x.shape[0], 1), lambda: [layout.squeeze(x, 0)], lambda: [x])

    assert [pin.size for pin in build(model, x=(*MATRIX, [1, 2])).pins] == [1]
    with pytest.raises(UnsupportedError, match="rank"):
        build(model, x=MATRIX)


def test_a_counted_while_loop_needs_no_index_checks():
    def model(x):
        def body(carried):
            t, total, out = carried
            total = arith.add(total, indexing.gather(x, [t]))
            return [arith.add(t, 1), total, indexing.scatter(out, [t], total)]

        inits = [tensors.constant(0), tensors.zeros([2], F32), tensors.zeros(x.shape, F32)]
        return control.while_loop(lambda carried: arith.less(carried[0], x.shape[0]), body, inits)

    text = build(model, x=MATRIX).text
    assert not any(word in text for word in ("assert", "resizes", "rnnx.gather", "arith.select"))
    run = compiled(model, x=MATRIX)
    for x in (rows(5), rows(0)):
        assert_equal(run(x), [len(x), x.sum(0), x.cumsum(0)])


def test_carried_values_may_grow_swap_and_turn_negative():
    def model(x, n):
        def body(_, carried):
            grown, a, b, position, seen, _ = carried
            row = slicing.select(x, 0, position)
            grown = layout.concat([grown, layout.unsqueeze(row, 0)], 0)
            return Step([grown, b, a, position - 1, arith.add(seen, 0.5), row])

        inits = [tensors.zeros([0, 2], F32), x, tensors.zeros([1, 2], F32), 1, 0.0, UNDEFINED]
        return control.loop_for(tensors.item(n), body, inits)[0]

    run, x = compiled(model, x=MATRIX, n=COUNT), rows(3)
    assert_equal(run(x, np.array(3)), [x[[1, 0, -1]], np.zeros((1, 2)), x, -2, 1.5, x[-1]])
    assert_equal(run(x, np.array(-4))[:5], [x[:0], x, np.zeros((1, 2)), 1, 0.0])
    with pytest.raises(InputError, match="index -4 is out of range"):
        run(x, np.array(6))


def test_pieces_concatenate_with_early_exit_and_uneven_sizes():
    def model(x, n):
        def body(t, _):
            row = slicing.narrow(x, 0, t, 1)
            head = layout.swap_axes(slicing.slice_axis(x, 0, 0, t), 0, 1)
            return Step((), [row, head], arith.less(t, n))

        def uniform(t, _):
            return Step((), [slicing.select(x, 0, t)])

        (flat,) = control.loop_for(x.shape[0], uniform, axes=[0])[1]
        assert flat.shape == (2 * x.shape[0],)
        return [*control.loop_for(x.shape[0], body, axes=[0, -1])[1], flat]

    run, x = compiled(model, x=MATRIX, n=COUNT), rows(5)
    assert_equal(run(x, np.array(2)), [x[:3], x[[0, 0, 1]].T, x.ravel()])
    assert_equal(run(x[:0], np.array(2)), [x[:0], x[:0].T, x[:0].ravel()])


def test_pieces_must_agree_off_their_axis():
    def model(x, n):
        def body(t, _):
            return Step((), [slicing.slice_axis(x, 0, 0, t + tensors.item(n))])

        return control.loop_for(2, body, axes=[1])[1]

    run, x = compiled(model, x=MATRIX, n=COUNT), rows(3)
    np.testing.assert_array_equal(run(x, np.array(3)), np.concatenate([x, x], 1))
    with pytest.raises(InputError, match="expected 1, got 2"):
        run(x, np.array(1))


def test_what_a_loop_requires_of_the_inputs_is_checked_ahead_of_it():
    def model(x):
        def body(t, carried):
            return Step([layout.concat([carried[0], slicing.narrow(x, 0, t, 1)], 0)])

        return control.loop_for(x.shape[0], body, [tensors.zeros([0, 2], F32)])[0]

    module = build(model, x=(F32, ["T", "W"]))
    assert [(pin.label, pin.size) for pin in module.pins] == [("W", 2)]
    assert "assert" not in module.text.partition("loop_for")[2]


def test_a_loop_appends_to_an_empty_vector_of_any_rank():
    def model(x):
        def body(t, carried):
            column = layout.unsqueeze(slicing.select(x, 0, t), 1)
            return Step([aten.call("cat", "", {"tensors": [carried[0], column], "dim": -1})])

        return control.loop_for(x.shape[0], body, [tensors.zeros([0], F32)])[0]

    run = compiled(model, x=(F32, ["T", "W"]))
    assert_equal([run(rows(4, 3))], [rows(4, 3).T])
    with pytest.raises(InputError, match="at least one trip"):
        run(rows(0))


def test_nesting_that_would_take_exponential_time_is_refused():
    def nest(depth, n):
        def body(_, carried):
            return Step([carried[0] - 1 + (nest(depth - 1, n)[0] if depth else 0)])

        return control.loop_for(n, body, [0])[0]

    with pytest.raises(UnsupportedError, match="nested too deeply"):
        build(lambda n: nest(30, tensors.item(n)), n=COUNT)


def test_a_body_that_always_fails_allows_zero_trips():
    def model(n):
        return control.loop_for(tensors.item(n), lambda *_: checks.fail("no trips"), [7])[0]

    run = compiled(model, n=COUNT)
    assert run(np.array(0)) == 7
    with pytest.raises(InputError, match="no trips"):
        run(np.array(1))


def test_state_grows_and_hostile_names_stay_inert():
    name = 'a"} \\ \n{}é'

    def model(x):
        history = program.buffer(name, np.zeros((0, 2), F32), dynamic_axes=[0])
        scale = program.parameter(name, np.array([2, 3], F32))
        with context.at(name):
            program.write(history, layout.concat([program.read(history), x], 0))
            return [arith.multiply(slicing.narrow(program.read(history), 0, 0, 2), scale)]

    run = compiled(model, **{name: MATRIX})
    with pytest.raises(InputError, match="cannot take 2 elements"):
        run(rows(1))
    for x in (rows(2), rows(3) + 9):
        np.testing.assert_array_equal(run(x), rows(2) * [2, 3])


def test_a_dynamic_size_of_one_broadcasts():
    run = compiled(lambda x, y: [arith.add(x, y)], x=(F32, [None, 2]), y=(F32, [None, None]))
    for a, b in ((rows(3), rows(1)), (rows(1), rows(4, 1)), (rows(3), rows(3)), (rows(0), rows(1))):
        assert_equal([run(a, b)], [a + b])
    with pytest.raises(InputError, match=r"broadcast shapes \[3, 2\] and \[4, 2\]"):
        run(rows(3), rows(4))


def test_shape_arithmetic_leaves_nothing_behind():
    def model(x):
        for _ in range(100):
            shape = arith.cast(tensors.from_sizes(x.shape), I32)
            steps = indexing.gather(shape, [tensors.constant([0])])
            halved = arith.truncate_divide(arith.multiply(steps, 4), 2)
            target = layout.concat([halved, tensors.constant([-1], I32)], 0)
            target = arith.where(arith.equal(target, -1), 1, target)
            assert tensors.elements(target) == [2 * x.shape[0], 1]
        return [x]

    assert build(model, x=MATRIX).text == build(lambda x: [x], x=MATRIX).text


def test_large_constants_are_splats_or_named_arrays():
    def model():
        table = tensors.constant(np.arange(1000.0), name="table")
        return [arith.add(arith.full([4000, 4000], 1, F32), 2), table]

    module = build(model)
    assert list(module.weights) == ["table"] and len(module.text) < 1500


def test_float_to_integer_casts_saturate():
    values = np.array([np.nan, np.inf, -1e30, -2.7], F32)
    run = compiled(
        lambda x: [arith.cast(x, I64), arith.cast(tensors.constant(values), I64)], x=(F32, [4])
    )
    at_run_time, folded = run(values)
    assert at_run_time[[0, 2, 3]].tolist() == folded[[0, 2, 3]].tolist() == [0, -(2**63), -2]
    assert min(at_run_time[1], folded[1]) > 2**62
