"""Random stacks, cut at random. RNNEXPORT_SEEDS=FIRST:END runs other seeds."""

import os
import random

import pytest
import torch
from stack_generator import WIDTH, Stack
from stream_checks import as_stream, assert_prompt, assert_streams, cuts

SEEDS = range(*map(int, os.environ.get("RNNEXPORT_SEEDS", "0:4").split(":")))


@pytest.mark.parametrize("seed", SEEDS)
def test_a_stream_equals_its_source_and_is_never_late(seed):
    torch.manual_seed(seed)
    rng, model = random.Random(seed), Stack(seed)
    print(model.kinds, model)
    axes = {0: "B", 2: "T"} if seed % 3 == 2 else {2: "T"}
    compiled = as_stream(model, torch.randn(2, WIDTH, 400), dynamic_shapes=(axes,))
    frame = compiled.signature.stream.frame
    settled = compiled.signature.stream.settled + compiled.lookahead + 2 * frame

    lengths = [*range(1, 7), *rng.sample(range(7, 40), 3), 2 * settled + rng.randint(60, 90)]
    chunks = [0, 1, frame, *rng.choices((0, 1, frame, frame, 2, 5, 17), k=20)]
    recordings = [torch.randn(1 + n % 3 if 0 in axes else 2, WIDTH, n) for n in lengths]
    assert_streams(compiled, model, recordings, patterns=[*cuts(frame), rng.sample(chunks, 23)])
    assert_prompt(compiled, model, torch.randn(2, WIDTH, settled + 10))
