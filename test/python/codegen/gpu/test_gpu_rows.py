"""The rows of a small batch share each load of a weight."""

import pytest
import torch
from gpu_checks import assert_same, compile_and_compare, sequences
from torch import nn

pytestmark = pytest.mark.usefixtures("exact_memory")


def bytes_loaded(cuda, compiled, x):
    before = cuda.bytes_loaded
    compiled(x)
    return cuda.bytes_loaded - before


PRODUCTS = {
    "linear": (lambda: nn.Linear(260, 70), lambda rows: (rows, 260)),
    "odd_depth": (lambda: nn.Sequential(nn.Linear(131, 129), nn.GELU()), lambda rows: (rows, 131)),
    "fewer_terms_than_lanes": (lambda: nn.Linear(3, 5500), lambda rows: (rows, 3)),
    "two_axes_of_rows": (lambda: nn.Linear(200, 90), lambda rows: (3, rows, 200)),
    "gated": (lambda: nn.Sequential(nn.Linear(160, 122), nn.GLU()), lambda rows: (rows, 160)),
    "cell": (lambda: nn.GRUCell(72, 84), lambda rows: (rows, 72)),
    "long_sum": (lambda: nn.Linear(66000, 2), lambda rows: (min(rows, 3), 66000)),
}


@pytest.mark.parametrize("name", PRODUCTS)
def test_a_product_agrees_with_any_number_of_rows(name):
    build, shape = PRODUCTS[name]
    compile_and_compare(build(), *[(torch.randn(shape(rows)),) for rows in (2, 1, 5, 8, 19, 0)])


@pytest.mark.parametrize("rows", [2, 3, 31])
def test_static_rows_share_their_loads(cuda, rows):
    layer, x = nn.Linear(512, 64), torch.randn(rows, 512)
    compiled = compile_and_compare(layer, (x,), dynamic_shapes=(None,))
    # Alone, a row loads each weight, and one of its own values for each.
    assert bytes_loaded(cuda, compiled, x) < 0.9 * rows * 2 * layer.weight.nbytes


def test_a_nan_stays_in_its_row_of_a_group():
    x = torch.randn(6, 260)
    x[5, 7] = x[2, 0] = torch.nan
    compile_and_compare(nn.Linear(260, 70), (x,))


@pytest.mark.parametrize(("kind", "gates"), [(nn.LSTM, 4), (nn.GRU, 3)])
def test_a_launched_step_loads_the_weights_once_for_eight_rows(cuda, kind, gates):
    cuda.configure(cooperative_launch=0)
    layer = kind(5, 512)
    compiled = compile_and_compare(layer, *sequences(5, (2, 2), (2, 11)))
    for batch, passes in [(1, 1), (16, 2)]:
        short, long = (bytes_loaded(cuda, compiled, torch.randn(t, batch, 5)) for t in (1, 2))
        # Each unit also loads the state of each row, and a few values of its own.
        expected = (passes + batch / gates) * layer.weight_hh_l0.nbytes
        assert long - short == pytest.approx(expected, rel=0.05)


@pytest.mark.parametrize("is_static", [False, True])
def test_a_team_takes_several_rows_with_the_weights_that_it_holds(cuda, is_static):
    layer, x = nn.LSTM(5, 256), torch.randn(3, 31, 5)
    shapes = ({0: "T"} if is_static else {0: "T", 1: "B"},)
    compiled = compile_and_compare(layer, (x,), dynamic_shapes=shapes)
    assert cuda.cooperative_launches == 1
    short, long = (bytes_loaded(cuda, compiled, x[:steps]) for steps in (1, 2))
    assert long - short < 31 * layer.weight_hh_l0.nbytes / 10


def test_teams_of_two_directions_take_uneven_shares_of_rows(cuda):
    layer = nn.GRU(5, 190, bidirectional=True)
    compile_and_compare(layer, *sequences(5, (3, 5), (2, 13), (2, 0)))
    assert cuda.cooperative_launches == 2


def test_the_largest_team_holds_a_thousand_units(cuda):
    cuda.configure(multiprocessors=64)
    layer, x = nn.LSTM(5, 1024), torch.randn(2, 2, 5)
    compiled = compile_and_compare(layer, (x,))
    assert_same(compiled(x[:, :1]), layer(x[:, :1]))
    assert cuda.cooperative_launches == 2
