"""Links models into firmware with Arm's GCC, as their users do, and runs that under qemu."""

import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from platform_driver import LLVM, PROGRAMS, build_driver, check_printed, output_of, save_all
from platform_models import Case


class Board(NamedTuple):
    machine: str
    fpu: str
    float_abi: str
    flash: int
    instructions_per_tick: float


BOARDS = {
    "cortex-m4": Board("mps2-an386", "fpv4-sp-d16", "hard", 0x80000, 40),
    "cortex-m7": Board("mps2-an500", "fpv5-sp-d16", "softfp", 0x80000, 40),
    "cortex-m55": Board("mps3-an547", "auto", "hard", 0x60000000, 31.25),
}


def run_firmware(target: str, folder: Path, *inputs: str | Path) -> str:
    """`inputs` are sources, flags and libraries, among which one defines `runCases`."""
    board, image = BOARDS[target], folder / "firmware.elf"
    flags = f"-mcpu={target} -mfpu={board.fpu} -mfloat-abi={board.float_abi}"
    flags += " -O1 -ffreestanding -nostdlib"
    linking = ["-T", PROGRAMS / "firmware.ld", "-Wl,--gc-sections,--fatal-warnings"]
    files = [f"-I{folder}", f"-I{PROGRAMS}", PROGRAMS / "firmware.c", *inputs, "-lgcc"]
    flash = f"-Wl,--defsym=FLASH={board.flash}"
    output_of("arm-none-eabi-gcc", *flags.split(), flash, *linking, *files, "-o", image)
    options = "-nographic -monitor none -serial none -nic none -icount shift=0 -semihosting"
    command = ["qemu-system-arm", "-M", board.machine, *options.split(), "-kernel", image]
    finished = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert finished.returncode == 0, finished.stderr[-2000:]
    return finished.stderr


def check_in_firmware(cases: Sequence[Case], target: str, folder: Path) -> None:
    libraries = save_all(cases, target, folder, ".a")
    for library in libraries:
        needed = output_of(LLVM / "llvm-nm", "-uj", library).split()[1:]
        assert all(name.startswith(("mem", "__aeabi_")) for name in needed), needed
    processor = ["--target=thumbv7em-none-eabihf", "-mcpu=cortex-m4", "-fshort-enums"]
    processor.append(f"-mfloat-abi={BOARDS[target].float_abi}")
    driver = build_driver(cases, folder, *processor, "-DDRIVER_MEMORY=131072")
    output_of(LLVM / "llvm-objcopy", "--remove-section=.note.GNU-stack", driver)
    check_printed(cases, run_firmware(target, folder, driver, *libraries))
