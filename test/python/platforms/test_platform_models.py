"""The cases and their driver on this machine, so that a failure elsewhere is the platform's."""

import numpy as np
import pytest
from platform_driver import LLVM, PROGRAMS, build_driver, check_printed, output_of, save_all
from platform_models import CASES, STREAMED, TALLY, VAD


def test_the_driver_gives_the_native_results(tmp_path):
    archives = save_all(CASES, "cpu", tmp_path, ".a")
    sources = PROGRAMS / "hosted.c", build_driver(CASES, tmp_path, "-fPIC"), *archives
    output_of(LLVM / "clang", "-fuse-ld=lld", *sources, "-lm", "-o", tmp_path / "program")
    printed = output_of(tmp_path / "program")
    check_printed(CASES, printed)
    with pytest.raises(AssertionError, match="vad, call 0, output 0"):
        check_printed(CASES, printed.replace("3f\n", "40\n", 1).replace("3e\n", "40\n", 1))


def test_the_cases_are_not_trivial():
    assert np.ptp([outputs[0] for outputs in VAD.expected]) > 0.05
    assert [outputs[0].shape[1] for outputs in STREAMED.expected] == [0, 0, 3, 1, 1, 7, 1, 4, 1]
    failures = [each for each in TALLY.expected if isinstance(each, str)]
    assert len(failures) == 2 and all("range" in message for message in failures)
