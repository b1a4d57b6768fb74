"""Libraries for macOS and iOS. No system of Apple's runs here, but their machine code does."""

import hashlib
import os
import re
import struct
import subprocess

import pytest
from hosts import needs_x86
from macho_loader import as_assembly, load_commands
from platform_driver import (
    LLVM,
    PROGRAMS,
    WITH_CHECKS,
    build_driver,
    check_printed,
    declared_in,
    output_of,
    save_all,
    uses_x18,
)
from platform_models import CASES, INT8_GRU, STREAMED, TALLY, WIDE

ALL = (*CASES, WIDE)
# Each with its architecture, platform and oldest version.
TARGETS = {
    "aarch64-macos": ("arm64", "macos", "11.0"),
    "x86-64-macos": ("x86_64", "macos", "10.15"),
    "aarch64-ios": ("arm64", "ios", "13.0"),
}
QEMU = ("qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", "-cpu")
CODE_SIGNATURE = 0x1D


def build_program(cases, dylibs, architecture, folder):
    flags = ["--target=aarch64-linux-gnu"] * (architecture == "arm64")
    sources = [PROGRAMS / "hosted.c", PROGRAMS / "libsystem.c", *map(as_assembly, dylibs)]
    sources.append(build_driver(cases, folder, "-fPIC", *flags))
    output_of(
        LLVM / "clang",
        "-fuse-ld=lld",
        WITH_CHECKS,
        *flags,
        *sources,
        "-lm",
        "-o",
        folder / "program",
    )
    return folder / "program"


@pytest.mark.parametrize(
    ("target", "emulator", "cores"),
    [
        ("aarch64-macos", (*QEMU, "max"), {"hw_logicalcpu": "8", "hw_perflevel0_logicalcpu": "2"}),
        ("aarch64-ios", (*QEMU, "cortex-a53"), {"hw_logicalcpu": "2"}),
        pytest.param("x86-64-macos", (), {"hw_logicalcpu": "2"}, marks=needs_x86),
        pytest.param(
            "x86-64-macos",
            ("qemu-x86_64", "-cpu", "Nehalem"),
            {"hw_logicalcpu": "2"},
            marks=needs_x86,
        ),
    ],
)
def test_results_equal_the_native_ones(tmp_path, target, emulator, cores):
    dylibs = save_all(ALL, target, tmp_path, ".dylib")
    program = build_program(ALL, dylibs, TARGETS[target][0], tmp_path)
    printed = output_of(*emulator, program, env=os.environ | cores)
    check_printed(ALL, printed)
    # With two cores, each model starts at most one worker.
    assert re.search(r"^([1-6]) started, \1 joined$", printed, re.M)


def test_an_iphone_without_the_dot_product_is_refused(tmp_path):
    dylibs = save_all([INT8_GRU], "aarch64-ios+dot", tmp_path, ".dylib")
    program = build_program([INT8_GRU], dylibs, "arm64", tmp_path)
    refusal = subprocess.run([*QEMU, "cortex-a53", program], capture_output=True, check=False)
    assert b"needs Arm's dot product" in refusal.stdout
    has_it = os.environ | {"hw_optional_arm_FEAT_DotProd": "1"}
    check_printed([INT8_GRU], output_of(*QEMU, "max", program, env=has_it))


def check_code_signature(dylib):
    file = dylib.read_bytes()
    start, _ = struct.unpack_from("<II", dict(load_commands(file))[CODE_SIGNATURE], 8)
    directory = file[start + struct.unpack_from(">I", file, start + 16)[0] :]
    magic, hashes, name, count, limit, page = struct.unpack_from(">I12xII4xII3xB", directory)
    assert (magic, limit) == (0xFADE0C02, start)
    assert directory[name:].startswith(dylib.name.encode() + b"\0")
    pages = [file[at : min(at + (1 << page), limit)] for at in range(0, limit, 1 << page)]
    digests = b"".join(hashlib.sha256(each).digest() for each in pages)
    assert directory[hashes : hashes + 32 * count] == digests


@pytest.mark.parametrize("target", TARGETS)
def test_a_dylib_is_as_the_loader_expects(tmp_path, target):
    architecture, platform, version = TARGETS[target]
    for dylib in save_all(ALL, target, tmp_path, ".dylib"):
        text = " ".join(output_of(LLVM / "llvm-objdump", "-p", dylib).split())
        assert f"MH_MAGIC_64 {architecture.upper()} ALL 0x00 DYLIB" in text
        assert f"platform {platform} sdk {version} minos {version}" in text
        names = re.findall(r"LC_(\w+)_DYLIB cmdsize \d+ name (\S+)", text)
        assert names == [("ID", f"@rpath/{dylib.name}"), ("LOAD", "/usr/lib/libSystem.B.dylib")]
        page = 16384 if architecture == "arm64" else 4096
        assert all(int(at, 16) % page == 0 for at in re.findall(r"vmaddr (\w+)", text))
        assert "rwx" not in text
        exports = output_of(LLVM / "llvm-nm", "-gUj", dylib).split()
        assert {name[1:] for name in exports} == declared_in(dylib.with_suffix(".h"))
        check_code_signature(dylib)
        assert architecture != "arm64" or not uses_x18(dylib)


@pytest.mark.parametrize("target", TARGETS)
def test_archives_and_objects_link_into_one_image(tmp_path, target):
    architecture, platform, version = TARGETS[target]
    (archive,) = save_all([TALLY], target, tmp_path, ".a")
    (relocatable,) = save_all([STREAMED], target, tmp_path, ".o")
    # Apple's linker wants its own kind of index, members aligned to 8, and a platform in each.
    contents = archive.read_bytes()
    assert contents[8:11] == b"#1/" and contents[68:77] == b"__.SYMDEF"
    assert contents.index(b"\xcf\xfa\xed\xfe") % 8 == 0
    for path in (archive, relocatable):
        text = " ".join(output_of(LLVM / "llvm-objdump", "-p", path).split())
        assert re.search(rf"LC_BUILD_VERSION .* platform {platform} sdk \S+ minos {version}", text)

    options = ["-dylib", "-arch", architecture, "-platform_version", platform, version, version]
    options += [
        "-undefined",
        "dynamic_lookup",
        "-dead_strip",
        "-fatal_warnings",
        "-u",
        "_tally_run",
    ]
    both = tmp_path / "both.dylib"
    output_of(LLVM / "ld64.lld", *options, archive, relocatable, "-o", both)
    program = build_program([TALLY, STREAMED], [both], architecture, tmp_path)
    emulator = (*QEMU, "max") if architecture == "arm64" else ()
    check_printed([TALLY, STREAMED], output_of(*emulator, program))
