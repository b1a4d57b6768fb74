"""The bound on a microcontroller's stack that compiling prints."""

import re

import pytest
from platform_driver import LLVM, PROGRAMS, output_of

from rnnexport._tools import find_tool


def printed_for(folder, *flags):
    options = ["--target=thumbv7em-none-eabihf", "-mcpu=cortex-m4", "-O1", "-ffunction-sections"]
    options += ["-fstack-size-section", "-fstack-usage", *flags]
    output_of(LLVM / "clang", *options, "-c", PROGRAMS / "known_frames.c", "-o", "a.o", cwd=folder)
    return output_of(find_tool("rnnexport-compile"), "a.o", "-o", "b.o", cwd=folder)


def test_it_adds_the_longest_chain_and_what_pointers_may_call(tmp_path):
    printed = printed_for(tmp_path)
    frames = dict(re.findall(r":(\w+)\t(\d+)", (tmp_path / "a.su").read_text()))
    chain = ["MODELNAME_run", "deep", "leaf", "firstMethod", "leaf", "task"]
    assert f"at most {sum(int(frames[name]) for name in chain):,} of stack" in printed
    assert "96 bytes for a stream, plus working memory" in printed


@pytest.mark.parametrize("flag", ["-DRECURSES", "-DGROWS"])
def test_none_is_given_where_there_is_none(tmp_path, flag):
    printed = printed_for(tmp_path, flag)
    assert "RAM" in printed and "stack" not in printed
