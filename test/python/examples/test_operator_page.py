import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[3]


def test_the_operator_page_is_current():
    page = subprocess.check_output([sys.executable, ROOT / "scripts/list_operators.py"], text=True)
    assert (ROOT / "docs/operators.md").read_text() == page
