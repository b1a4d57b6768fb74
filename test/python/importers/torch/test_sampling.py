"""Random operators, against the distributions that PyTorch's own draws have."""

import copy
import math

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from export_checks import Wrap
from torch import distributions, nn

import rnnexport

COUNT = 20_000
WEIGHTS = torch.tensor([0.0, 3.0, 1.0, 0.0, 0.5, 2.5, 0.0])


def compiled(model, *example, **options):
    return rnnexport.compile(model, example, verify=False, **options)


def assert_same_distribution(got, want, name):
    """Kolmogorov and Smirnov's test, at a level of about 1e-6."""
    assert (got.dtype, got.shape) == (want.dtype, want.shape), name
    got, want = (x.flatten().double().sort().values for x in (got, want))
    points = torch.cat([got, want])
    gaps = torch.searchsorted(got, points, right=True) - torch.searchsorted(
        want, points, right=True
    )
    assert gaps.abs().max() / len(got) < 2.7 * math.sqrt(2 / len(got)), name


def operators(x):
    n, empty = x.size(0), lambda *dtype: torch.empty_like(x, dtype=(*dtype, x.dtype)[0])
    return {
        "rand": torch.rand(n),
        "rand, float64": torch.rand_like(x, dtype=torch.float64),
        "rand, bfloat16": torch.rand(n, dtype=torch.bfloat16),
        "randn": torch.randn(n // 4, 4),
        "randn, float64": torch.randn(n, dtype=torch.float64),
        "randn, complex": torch.randn(n, dtype=torch.complex64).abs(),
        "two draws": torch.randn_like(x) * torch.randn_like(x),
        "neighbours": torch.rand(n + 1).diff(),
        "uniform_": empty().uniform_(-2, 5),
        "uniform_, of run-time bounds": empty().uniform_(x[0].item(), n),
        "uniform_, complex": empty(torch.complex64).uniform_(1, 2).abs(),
        "normal": torch.normal(x, 2 * x),
        "normal_": empty().normal_(3, 0.1),
        "log_normal_": empty().log_normal_(0.5, 0.25),
        "exponential_": empty().exponential_(4),
        "cauchy_": empty().cauchy_(1, 2),
        "geometric_": empty().geometric_(0.2),
        "bernoulli": torch.bernoulli(x / 3),
        "bernoulli_": empty(torch.int32).bernoulli_(0.8),
        "randint": torch.randint(-3, 11, (n,)),
        "random_": empty(torch.uint8).random_(),
        "randperm": torch.randperm(n).diff(),
        "multinomial": torch.multinomial(WEIGHTS, n, replacement=True),
        "multinomial, rows": torch.multinomial(x[:, None] * WEIGHTS, 1),
        "multinomial, third": torch.multinomial(x[:, None] * WEIGHTS, 3)[:, 2],
    }


def from_distributions(x):
    rows = x[:, None] * WEIGHTS
    return {
        "Normal": distributions.Normal(x, 0.5).sample(),
        "Normal, rsample": distributions.Normal(x[0], x[1]).rsample((x.size(0),)),
        "Categorical": distributions.Categorical(logits=rows).sample(),
        "Bernoulli": distributions.Bernoulli(logits=x).sample(),
        "Laplace": distributions.Laplace(x, 2.0).sample(),
        "Gumbel": distributions.Gumbel(x, 2.0).sample(),
        "Gamma": distributions.Gamma(x / 3, 2.0).sample(),
        "Beta": distributions.Beta(2 * x, 0.7).sample(),
        "Poisson": distributions.Poisson(torch.stack([x / 2, 40 * x])).sample().prod(0),
        "Binomial": distributions.Binomial(25, x / 3).sample(),
        "gumbel_softmax": F.gumbel_softmax(rows, hard=True).argmax(1),
    }


def dropouts(x):
    planes = x.view(-1, 10, 1).expand(-1, -1, 2)
    query = x.view(-1, 1, 4, 1)
    return {
        "dropout": F.dropout(x, 0.3, training=True),
        "in place": F.dropout(x + 1, 0.6, training=True, inplace=True),
        "all": F.dropout(x, 1.0, training=True),
        "channels": F.dropout1d(planes, 0.3, training=True).prod(2).round(decimals=3),
        "alpha": F.alpha_dropout(x, 0.2, training=True).round(decimals=3),
        "rrelu": F.rrelu(-x, training=True),
        "attention": F.scaled_dot_product_attention(query, query, query, dropout_p=0.5)[
            :, 0, 0
        ].round(decimals=3),
    }


@pytest.mark.parametrize("function", [operators, from_distributions, dropouts])
def test_distributions_are_those_of_pytorch(function):
    torch.manual_seed(0)
    x = torch.ones(COUNT)
    got = compiled(function, x[:40])(x)
    for name, want in function(x).items():
        assert_same_distribution(got[name], want, name)


class Noisy(nn.Module):
    def forward(self, x):
        kept = F.dropout(x, 0.5, training=True)
        return kept + torch.empty_like(x).normal_(), torch.multinomial(x, x.size(0), True)


@pytest.mark.parametrize("record", [torch.jit.script, torch.jit.trace, torch.export.export])
def test_recorded_models_sample(record):
    model, x = Noisy().eval(), torch.linspace(1, 2, COUNT)
    recorded = record(model) if record is torch.jit.script else record(model, (x,))
    for got, want in zip(compiled(recorded, x)(x), model(x), strict=True):
        assert_same_distribution(got, want, record.__name__)


def threefry(key, counters):
    """By Salmon, Moraes, Dror and Shaw's paper."""
    keys = [key & 0xFFFFFFFF, key >> 32]
    keys.append(keys[0] ^ keys[1] ^ 0x1BD11BDA)
    a, b = counters.astype(np.uint32), (counters >> 32).astype(np.uint32)
    for turn in range(6):
        a, b = a + np.uint32(keys[turn % 3]), b + np.uint32((keys[(turn + 1) % 3] + turn) % 2**32)
        for bits in [(13, 15, 26, 6), (17, 29, 16, 24)][turn % 2] if turn < 5 else ():
            a = a + b
            b = (b << bits | b >> (32 - bits)) ^ a
    return a, b


@pytest.mark.parametrize("threads", [1, 2])
def test_numbers_depend_only_on_the_seed_and_the_count(each_target, threads):
    assert [each[0] for each in threefry(0, np.zeros(1, np.uint64))] == [0x6B200159, 0x99BA4EFE]
    model = compiled(lambda x: torch.rand_like(x), torch.ones(5), threads=threads)
    model.seed(key := 0x123456789ABCDEF0)
    got = torch.cat([model(torch.ones(n)) for n in (3, 0, 1, 70_001)])
    want = (threefry(key, np.arange(len(got), dtype=np.uint64))[0] >> 8) / 2**24
    np.testing.assert_array_equal(got, want)


def walk(m, x):
    steps = []
    for row in x:
        if torch.rand(1).item() < 0.5:
            row = row + torch.randn_like(row)
        steps.append(torch.multinomial(m.head(row).softmax(0), 1))
    assert x.sum() < 1000
    return torch.cat(steps)


def test_generator_is_state(each_target):
    torch.manual_seed(0)
    model, x = compiled(Wrap(walk, head=nn.Linear(3, 50)), torch.zeros(4, 3)), torch.zeros(30, 3)
    first = model(x)
    assert len(first.unique()) > 10
    twin, saved = model.clone(), copy.deepcopy(model.state_dict())
    with pytest.raises(rnnexport.InputError):
        model(x + 100)
    second = model(x)
    assert torch.equal(second, twin(x)) and not torch.equal(second, first)
    model.load_state_dict(saved)
    assert torch.equal(model(x), second)
    model.reset()
    assert torch.equal(model(x), first)
    model.seed(1)
    assert not torch.equal(model(x), first)


def test_a_model_that_seeds_itself_repeats_its_numbers():
    def run(x):
        with torch.random.fork_rng([]):
            torch.manual_seed(3)
            fixed = torch.rand_like(x)
        return fixed, torch.rand_like(x)

    model = compiled(run, x := torch.ones(8))
    (fixed, fresh), (again, other) = model(x), model(x)
    assert torch.equal(fixed, again) and not torch.equal(fresh, other)


@pytest.mark.parametrize(
    ("weights", "message"),
    [([1, -1], "negative"), ([1, math.nan], "NaN"), ([1, math.inf], "infinite"), ([0, 0], "zero")],
)
def test_bad_probabilities_fail_the_call(weights, message):
    model = compiled(lambda x: torch.multinomial(x, 1), torch.ones(2))
    with pytest.raises(rnnexport.InputError, match=message):
        model(torch.tensor(weights, dtype=torch.float32))


def block():
    return nn.Sequential(nn.Linear(2, 2), nn.Dropout(0.5))


def added_after_eval():
    model = nn.Sequential().eval()
    return model.append(block())


@pytest.mark.parametrize(
    "make",
    [
        block,
        nn.Dropout,
        added_after_eval,
        lambda: block().forward,
        lambda: torch.jit.script(block()),
        lambda: torch.jit.trace(block(), torch.ones(2), check_trace=False).eval(),
        lambda: torch.export.export(block(), (torch.ones(2),)),
    ],
)
def test_a_forgotten_eval_is_refused(make):
    with pytest.raises(rnnexport.UnsupportedError, match=r"dropout is active.*\.eval\(\)"):
        rnnexport.import_model(make(), (torch.ones(2),))


def test_monte_carlo_dropout_samples():
    model = block().eval()
    model[1].train()
    share = (compiled(model, torch.ones(3, 2))(torch.ones(COUNT, 2)) == 0).float().mean()
    assert abs(share - 0.5) < 0.02


def test_a_generator_of_the_model_is_refused():
    def run(x):
        return torch.randn(3, generator=torch.Generator())

    with pytest.raises(rnnexport.UnsupportedError, match="torch.Generator"):
        rnnexport.import_model(run, (torch.ones(2),))
