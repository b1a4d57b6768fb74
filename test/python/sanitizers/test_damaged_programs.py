"""A damaged program compiles or is refused with an error. It never takes Python down with it."""

import random
import re
from pathlib import Path

import pytest

import rnnexport
from rnnexport._tools import run_tool

PROGRAM = """
module attributes {rnnexport.version = 1} {
  rnnexport.param @w : tensor<6x1xf32> = dense<0.5> : tensor<6x1xf32>
  rnnexport.param @r : tensor<6x2xf32> = dense<0.25> : tensor<6x2xf32>
  rnnexport.buffer @h : tensor<1x2xf32> = dense<0.0> : tensor<1x2xf32>
  func.func @forward(%x: tensor<?x1x1xf32> {rnnexport.name = "x"}, %keep: tensor<i1>)
      -> tensor<?x1x2xf32> {
    %w = rnnexport.get @w : tensor<6x1xf32>
    %r = rnnexport.get @r : tensor<6x2xf32>
    %h = rnnexport.get @h : tensor<1x2xf32>
    %y, %last = rnnexport.gru %x state(%h) weights(%w, %r)
        : (tensor<?x1x1xf32>, tensor<1x2xf32>, tensor<6x1xf32>, tensor<6x2xf32>)
        -> (tensor<?x1x2xf32>, tensor<1x2xf32>)
    %next = rnnexport.cond %keep : tensor<i1> -> tensor<1x2xf32> {
      rnnexport.yield %last : tensor<1x2xf32>
    } else {
      rnnexport.yield %h : tensor<1x2xf32>
    }
    rnnexport.set @h, %next : tensor<1x2xf32>
    return %y : tensor<?x1x2xf32>
  }
}"""


def swap_a_token(text, generator):
    """Keeps the syntax plausible, so that the damage reaches the verifiers."""
    tokens = list(re.finditer(generator.choice([r"%\w+", r"@\w+", r"tensor<[^>]*>"]), text))
    victim, other = generator.choice(tokens), generator.choice(tokens)
    return text[: victim.start()] + other[0] + text[victim.end() :]


def damage_bytes(content, generator):
    at = generator.randrange(len(content))
    noise = generator.randbytes(1)
    return content[:at] + generator.choice(
        [b"", content[at + 1 :], *[noise + content[at + 1 :]] * 3]
    )


def count_refusals(path: Path, contents):
    refusals = 0
    for content in contents:
        path.write_bytes(content)
        try:
            rnnexport.compile(path)
        except rnnexport.Error as error:
            refusals += 1
            assert len(str(error)) < 10_000
            # Bytecode is read by MLIR alone. If that crashes, the subprocess contains it.
            assert path.suffix == ".mlirbc" or " stopped (" not in str(error), content
    return refusals


@pytest.mark.parametrize("form", ["tokens", "text", "bytecode"])
def test_damage(form, tmp_path):
    generator = random.Random(form)
    path, whole = tmp_path / "model.mlir", PROGRAM.encode()
    if form == "bytecode":
        path = path.with_suffix(".mlirbc")
        whole = run_tool("rnnexport-opt", ["--emit-bytecode"], stdin=whole)
    assert count_refusals(path, [whole]) == 0
    if form == "tokens":
        damaged = [swap_a_token(PROGRAM, generator).encode() for _ in range(20)]
    else:
        damaged = [damage_bytes(whole, generator) for _ in range(20)]
    assert count_refusals(path, damaged) >= 10
