"""The examples in test/conformance agree with their references, and leave nothing out."""

import re
import subprocess
from pathlib import Path

import pytest
from conformance_format import PAGES, render
from write_examples import SUITE, path_of

from rnnexport._tools import find_tool

DOCS = Path(__file__).parents[3] / "docs"
# A test holds these pages to the definitions of the ops.
MANUAL = "".join((DOCS / name).read_text() for name in ("ops.md", "rnnx-ops.md"))
SECTIONS = dict(re.findall(r"^### `(rnn\w+\.\w+)`(.*?)(?=^##? |^### |\Z)", MANUAL, re.M | re.S))
TERMINATED = {
    "rnnexport.condition": "rnnexport.while",
    "rnnexport.continue": "rnnexport.loop_for",
    "rnnexport.yield": "rnnexport.cond",
}


def as_regex(line):
    """What FileCheck makes of it."""
    parts = re.split(r"\{\{(.*?)\}\}", line)
    return "".join(f"({part})" if n % 2 else re.escape(part) for n, part in enumerate(parts))


@pytest.mark.parametrize("op", PAGES)
def test_an_example_is_what_its_reference_gives(op):
    """A reference may differ in its last bits between processors, so the text need not be equal."""
    page = PAGES[op]()
    texts = path_of(op).read_text(), render(page), render(page, exact=True)
    for stored, written, printed in zip(*map(str.splitlines, texts), strict=True):
        if stored != written:
            assert re.fullmatch(as_regex(stored), printed), "run write_examples.py"
            assert abs(stored.count("|") - written.count("|")) <= 2, "a tolerance differs"


def test_each_op_has_a_file_and_each_file_a_reference():
    assert set(SECTIONS) == set(PAGES) | set(TERMINATED)
    assert set(SUITE.rglob("*.mlir")) == set(map(path_of, PAGES))


@pytest.mark.parametrize("op", SECTIONS)
def test_each_attribute_and_operand_is_used(op):
    command = [find_tool("rnnexport-opt"), "--mlir-print-op-generic"]
    text = subprocess.check_output([*command, path_of(TERMINATED.get(op, op))], text=True)
    uses = "\n".join(line for line in text.splitlines() if f'"{op}"' in line)
    assert uses
    for name in re.findall(r"<tr><td><code>(\w+)</code>", SECTIONS[op]):
        assert re.search(rf"[{{ ]{name}\b", uses), name
    counts = re.findall(r"operandSegmentSizes = array<i32: (.*?)>", uses)
    for position, group in enumerate(zip(*(each.split(", ") for each in counts), strict=True)):
        assert set(group) != {"0"}, f"operand {position}"


def test_each_case_of_an_enum_is_used():
    definitions = "".join(path.read_text() for path in (DOCS.parent / "include").rglob("*.td"))
    examples = "".join(path.read_text() for path in SUITE.rglob("*.mlir"))
    cases = re.findall(r'I32EnumCase<"\w+", \d+, "(\w+)">', definitions)
    assert cases
    assert set(cases) <= set(re.findall(r"#rnn\w+\.\w+<(\w+)", examples))
