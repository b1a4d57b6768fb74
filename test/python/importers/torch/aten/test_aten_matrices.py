import pytest
import torch
from operator_harness import check

import rnnexport


def systems(a, v):
    z, x = a.complex(v("B", 3, 3), v(3, 3)), v("T", "T", dtype=torch.float64)
    yield a.linalg_solve(z, a.complex(v(3, 2), v(3, 2))), a.linalg_slogdet(z)
    yield a.linalg_solve(x, v("T", dtype=torch.float64))
    singular = v.given([[[0, 2], [3, 1]], [[1, 2], [2, 4]]])
    yield a.linalg_det(singular), a.select.int(a.inverse(a.slice.Tensor(singular, 0, 0, 1)), 0, 0)
    yield a.linalg_lstsq(v(2, 4), v(2, "B"), driver="gels")


def triangles(a, v):
    z = a.complex(v("B", 3, 3), v(3, 3))
    yield a.linalg_cholesky(a.add.Tensor(a.matmul(z, a.mH(z)), a.eye(3)), upper=True)
    factor = v(3, 3, low=1, high=2)
    yield a.linalg_solve_triangular(factor, v("B", 2, 3), upper=True, left=False)
    yield a.cholesky_solve(v(3, "T"), factor)
    yield a.linalg_cholesky_ex(v.given([[[2, 1], [1, 2]], [[1, 2], [2, 1]]]))[1]


@pytest.mark.usefixtures("each_target")
@pytest.mark.parametrize("suite", [systems, triangles])
def test_matches_pytorch(suite):
    check(suite)


def test_a_singular_matrix_fails_the_call():
    compiled = rnnexport.compile(lambda x: x.inverse(), (torch.eye(2),), verify=False)
    with pytest.raises(rnnexport.InputError, match="singular"):
        compiled(torch.ones(2, 2))
