import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]


@pytest.mark.parametrize(
    ("script", "page"), [("list_operators.py", "operators.md"), ("describe_api.py", "api.md")]
)
def test_the_page_is_current(script, page):
    printed = subprocess.check_output([sys.executable, ROOT / "scripts" / script], text=True)
    assert (ROOT / "docs" / page).read_text() == printed, f"run scripts/{script} > docs/{page}"
