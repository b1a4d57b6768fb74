"""A compile that is killed leaves no file and no process."""

import contextlib
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from rnnexport._tools import find_tool

PROGRAM = """
func.func @f(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = math.tanh %x : tensor<4xf32>
  return %y : tensor<4xf32>
}"""


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.005)
    return found


def compiler_under(parent):
    for child in Path(f"/proc/{parent}/task/{parent}/children").read_text().split():
        with contextlib.suppress(OSError):
            # It has asked to end with its parent by the time that it starts a thread.
            is_at_work = len(list(Path(f"/proc/{child}/task").iterdir())) > 1
            if is_at_work and b"--shared-to" in Path(f"/proc/{child}/cmdline").read_bytes():
                return int(child)
    return None


def has_ended(pid):
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "Z"
    return True


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_the_compiler_ends_with_python(tmp_path, number):
    (tmp_path / "m.mlir").write_text(PROGRAM)
    # Nothing reads this, so the compiler waits when it opens it.
    (dumps := tmp_path / "dumps").mkdir()
    os.mkfifo(dumps / "model.ll")
    (work := tmp_path / "work").mkdir()
    command = [sys.executable, "-m", "rnnexport", "compile", "../m.mlir", "--dump-ir", dumps]
    with subprocess.Popen(command, cwd=work, env=os.environ | {"TMPDIR": str(work)}) as python:
        try:
            compiler = wait_until(lambda: compiler_under(python.pid))
        finally:
            python.send_signal(number)
    wait_until(lambda: has_ended(compiler))
    assert not list(work.iterdir())


def test_linking_needs_no_temporary_folder(tmp_path):
    command = [find_tool("rnnexport-compile"), "-", "-o", tmp_path / "m.so"]
    env = os.environ | {"TMPDIR": str(tmp_path / "missing")}
    subprocess.run(command, input=PROGRAM.encode(), env=env, check=True)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["m.h", "m.so"]
