"""A short run of mutate_programs.py, and the faults that long runs found."""

import random
import re
from pathlib import Path

import pytest
from mutate_programs import TESTS, find_files, try_mutant
from mutation_trials import Fault, compile_and_run

FOUND = sorted((Path(__file__).parent / "found").glob("*.mlir"))


def test_no_mutant_of_the_conformance_suite_has_a_fault():
    files = find_files([TESTS / "conformance"])
    results = [try_mutant(number, files, share_run=0.5) for number in range(30)]
    assert [f"{each.fault}\n{each.text}" for each in results if each.fault] == []
    assert sum(bool(each.outcome and each.outcome.compiled) for each in results) >= 10


@pytest.mark.parametrize("path", FOUND, ids=lambda path: path.stem)
def test_a_fault_that_was_found_is_gone(path, tmp_path):
    """`// FLAGS:` gives the compiler's flags, and `// REFUSED:` words of its error."""
    text = path.read_text()
    (tmp_path / "mutant.mlir").write_text(text)
    said = dict(re.findall(r"^// ([A-Z]+): (.*)", text, re.M))
    flags = said.get("FLAGS", "").split()
    refusal = compile_and_run(tmp_path / "mutant.mlir", flags, random.Random(0))
    assert said["REFUSED"] in refusal if "REFUSED" in said else not refusal


def test_code_that_reads_past_its_input_is_noticed(tmp_path):
    (tmp_path / "mutant.mlir").write_text("""
        module attributes {rnnexport.checked} {
          func.func @forward(%x: tensor<?xf32>) -> tensor<4xf32> {
            %y = tensor.extract_slice %x[0] [4] [1] : tensor<?xf32> to tensor<4xf32>
            return %y : tensor<4xf32>
          }
        }""")
    with pytest.raises(Fault, match="its code crashes"):
        compile_and_run(tmp_path / "mutant.mlir", [], random.Random(0))
