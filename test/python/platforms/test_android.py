"""Libraries for Android. It does not run here, but their machine code does, under qemu."""

import re

import pytest
from platform_driver import (
    LLVM,
    PROGRAMS,
    build_driver,
    check_printed,
    declared_in,
    output_of,
    save_all,
    uses_x18,
)
from platform_models import CASES, WIDE

TARGET = "aarch64-android"
ALL = (*CASES, WIDE)
PAGE = 16384
LINUX = "--target=aarch64-linux-gnu"


@pytest.mark.parametrize("suffix", [".so", ".a"])
def test_results_equal_the_native_ones(tmp_path, suffix):
    def link(name, *arguments):
        output_of(LLVM / "clang", LINUX, "-fuse-ld=lld", *arguments, "-o", tmp_path / name)

    link("libc.so", "-shared", "-fPIC", "-Wl,-soname,libc.so", PROGRAMS / "bionic.c")
    link("libm.so", "-shared", "-Wl,--no-as-needed,-soname,libm.so", "-lm")
    libraries = save_all(ALL, TARGET, tmp_path, suffix)
    driver = build_driver(ALL, tmp_path, LINUX, "-fPIC")
    link("program", PROGRAMS / "hosted.c", driver, *libraries, tmp_path / "libc.so", "-lm")
    qemu = ["qemu-aarch64", "-cpu", "cortex-a53", "-L", "/usr/aarch64-linux-gnu"]
    printed = output_of(*qemu, "-E", f"LD_LIBRARY_PATH={tmp_path}", tmp_path / "program")
    check_printed(ALL, printed)
    assert re.search(r"^([1-9]\d*) started, \1 joined$", printed, re.M)


def test_a_shared_library_is_as_the_loader_expects(tmp_path):
    for library in save_all(ALL, TARGET, tmp_path, ".so"):
        text = output_of(LLVM / "llvm-readelf", "-hld", library)
        assert "AArch64" in text and "TEXTREL" not in text and "RWE" not in text
        assert f"soname: [{library.name}]" in text
        assert set(re.findall(r"Shared library: \[(.*)\]", text)) <= {"libc.so", "libm.so"}
        segments = re.findall(
            r"^ +(LOAD|GNU_RELRO) +(\w+) (\w+) \w+ \w+ (\w+) .* (\w+)$", text, re.M
        )
        assert {kind for kind, *_ in segments} == {"LOAD", "GNU_RELRO"}
        for kind, *numbers in segments:
            offset, address, size, alignment = (int(each, 16) for each in numbers)
            if kind == "LOAD":
                assert alignment == PAGE and (address - offset) % PAGE == 0
            else:
                assert (address + size) % PAGE == 0
        exports = output_of(LLVM / "llvm-nm", "-DUj", library).split()
        assert set(exports) == declared_in(library.with_suffix(".h"))
        assert "aligned_alloc" not in output_of(LLVM / "llvm-nm", "-Du", library)
        assert not uses_x18(library)
