"""Libraries for Windows, run under Wine from C programs."""

import os
import re
import subprocess

import pytest
from hosts import needs_x86
from platform_driver import (
    LLVM,
    PROGRAMS,
    WITH_CHECKS,
    build_driver,
    check_printed,
    declared_in,
    output_of,
    save_all,
)
from platform_models import CASES, TALLY, WIDE

import rnnexport

TARGET = "x86-64-windows"
ALL = (*CASES, WIDE)
LOADER = "/usr/lib/wine/wine64"
MINGW = "x86_64-w64-mingw32-gcc"


@pytest.fixture(scope="module")
def wine(tmp_path_factory):
    # With these two, Wine takes its DLLs from where they are installed, and fills no prefix.
    prefix = tmp_path_factory.mktemp("wine")
    (prefix / ".update-timestamp").write_text("disable\n")
    settings = {"WINEPREFIX": str(prefix), "WINEBOOTSTRAPMODE": "1", "WINEDEBUG": "-all"}
    environment = os.environ | settings

    def run(program, processor=None):
        if processor is None:
            return output_of("wine", program, env=environment, cwd=program.parent)
        # Wine would start itself again, outside the emulator.
        emulator = "qemu-x86_64", "-cpu", processor, "-E", "WINELOADERNOEXEC=1"
        return output_of(*emulator, LOADER, program, env=environment, cwd=program.parent)

    yield run
    subprocess.run(["wineserver", "-k"], env=environment, check=False)


def link_with_mingw(folder, libraries, *flags):
    driver = build_driver(ALL, folder, "--target=x86_64-w64-mingw32", *flags)
    files = PROGRAMS / "hosted.c", driver, *libraries
    output_of(MINGW, "-Wl,--fatal-warnings", *files, "-o", folder / "program.exe")


def link_as_msvc(folder, libraries, *flags):
    """MinGW supplies only the header of Windows, and import libraries for it."""
    output_of(MINGW, "-c", PROGRAMS / "windows_bare.c", "-o", folder / "bare.obj")
    driver = build_driver(ALL, folder, "--target=x86_64-pc-windows-msvc", *flags)
    system = [
        output_of(MINGW, f"-print-file-name=lib{x}.a").strip() for x in ("kernel32", "msvcrt")
    ]
    options = "/entry:start", "/subsystem:console", "/nodefaultlib", "/wx", "/out:program.exe"
    output_of(LLVM / "lld-link", *options, "bare.obj", driver, *libraries, *system, cwd=folder)


@pytest.mark.parametrize("link", [link_as_msvc, link_with_mingw])
@pytest.mark.parametrize("suffix", [".dll", ".lib", ".obj"])
@needs_x86
def test_results_equal_the_native_ones(wine, tmp_path, link, suffix):
    paths = save_all(ALL, TARGET, tmp_path, suffix)
    libraries = [path.with_suffix(".lib") if suffix == ".dll" else path for path in paths]
    link(tmp_path, libraries, *["-DDRIVER_MEMORY=1000000"] * (suffix == ".obj"))
    imports = output_of(LLVM / "llvm-readobj", "--coff-imports", tmp_path / "program.exe")
    assert ("vad.dll" in imports) == (suffix == ".dll")
    check_printed(ALL, wine(tmp_path / "program.exe"))
    if (link, suffix) == (link_as_msvc, ".dll"):
        for processor in ("Nehalem", "Haswell"):
            check_printed(ALL, wine(tmp_path / "program.exe", processor))


@needs_x86
def test_a_worker_sleeps_and_wakes_and_outlasts_unloading(wine, tmp_path):
    save_all([WIDE], TARGET, tmp_path, ".dll")
    source, program = PROGRAMS / "windows_workers.c", tmp_path / "program.exe"
    output_of(MINGW, "-Wall", "-Werror", WITH_CHECKS, f"-I{tmp_path}", source, "-o", program)
    assert wine(program).strip() == "done"


def test_a_dll_exports_its_header_and_needs_only_the_system(tmp_path):
    for dll in save_all(ALL, TARGET, tmp_path, ".dll"):
        text = output_of(LLVM / "llvm-objdump", "-p", dll)
        assert set(re.findall(r"DLL Name: (\S+)", text)) <= {"kernel32.dll", "msvcrt.dll"}
        assert f"DLL name: {dll.name}" in text
        assert all(word in text for word in ("DYNAMIC_BASE", "NX_COMPAT", "HIGH_ENTROPY_VA"))
        exports = re.findall(r"^ +\d+ +0x\w+ +(\w+)$", text, re.M)
        assert set(exports) == declared_in(dll.with_suffix(".h"))


def test_an_import_library_replaces_only_another(tmp_path):
    model, library = TALLY.compiled(TARGET), tmp_path / "a.lib"
    model.save(tmp_path / "a.dll")
    model.save(tmp_path / "a.dll")
    before = (tmp_path / "a.dll").read_bytes()
    model.save(library)
    (tmp_path / "theirs.def").write_text("LIBRARY a.dll\nEXPORTS\nf\n")
    output_of(
        LLVM / "llvm-dlltool", "-m", "i386:x86-64", "-d", "theirs.def", "-l", "theirs", cwd=tmp_path
    )
    for contents in (library.read_bytes(), (tmp_path / "theirs").read_bytes(), b"notes"):
        library.write_bytes(contents)
        with pytest.raises(rnnexport.CompileError, match=r"import library would replace .*a\.lib"):
            WIDE.compiled(TARGET).save(tmp_path / "a.dll")
        assert (library.read_bytes(), (tmp_path / "a.dll").read_bytes()) == (contents, before)


@needs_x86
def test_a_dll_is_found_under_any_file_name(wine, tmp_path):
    TALLY.compiled(TARGET).save(tmp_path / "-my %d, model.v2.dll")
    (tmp_path / "main.c").write_text(
        '#include "-my %d, model.v2.h"\nint main(void) { return my_d_model_v2_abi_version() != 1; }'
    )
    output_of(MINGW, "main.c", "./-my %d, model.v2.lib", "-o", "program.exe", cwd=tmp_path)
    assert wine(tmp_path / "program.exe") == ""
