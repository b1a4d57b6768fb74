"""Follows docs/tutorial.md as a reader would: saves each listing, and runs each command."""

import os
import re
import subprocess
import sys
from pathlib import Path

TUTORIAL = Path(__file__).parents[3] / "docs" / "tutorial.md"
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.M | re.S)


def test_the_tutorial_ends_in_a_program_that_agrees_with_pytorch(tmp_path):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    printed, shown = "", ""
    for language, text in BLOCK.findall(TUTORIAL.read_text()):
        if language == "sh":
            printed += subprocess.check_output(
                ["sh", "-ec", text], cwd=tmp_path, env=os.environ | {"PATH": path}, text=True
            )
        elif language == "text":
            shown += text
        else:
            (tmp_path / text.split()[1]).write_text(text)

    signature, *figures = printed.splitlines()
    assert signature == shown.splitlines()[0]
    before, after, difference = (float(line.split(": ")[1]) for line in figures)
    assert after < 0.6 * before
    assert difference < 1e-5
