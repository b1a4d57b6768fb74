"""Fails if a C++ or TableGen file includes `../`, goes against the layers, or closes a cycle."""

import graphlib
import os
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

# From the bottom up. A folder may use those on earlier lines, but not its neighbours on a line.
COMPILER = [
    ["lib/Runtime"],
    ["lib/Support"],
    ["lib/Dialect/RNNX"],
    ["lib/Dialect/RNNExport"],
    ["lib/Dialect/Abi"],
    ["lib/Analysis"],
    ["lib/Conversion", "lib/Transforms"],
    ["lib/Codegen/Common"],
    # Here, so that shared code cannot reach for the ops of a back end.
    ["lib/Dialect/RNNCpu", "lib/Dialect/RNNGpu"],
    ["lib/Codegen/CPU", "lib/Codegen/GPU"],
    ["lib/Pipelines"],
    ["lib/Target"],
    ["lib/CAPI", "tools"],
]
RUNTIME = [
    ["lib/Runtime"],
    ["runtime/platform"],
    ["runtime/core"],
    ["runtime/cpu", "runtime/cuda", "runtime/math", "runtime/routines", "runtime/web"],
    ["python/native"],
]
_INCLUDE = re.compile(r'^#?\s*include "([^"]+)"', re.M)


def home_of(path: Path) -> Path:
    """A public header belongs to the folder of its sources."""
    return Path(
        re.sub(r"^include/rnnexport(-c)?", lambda m: "lib/CAPI" if m[1] else "lib", str(path))
    )


def find_header(root: Path, source: Path, name: str) -> Path | None:
    """None for LLVM's, and for those that are generated."""
    places = (
        folder / name for folder in (source.parent, *map(Path, ("include", "lib", "runtime")))
    )
    return next((path for path in places if (root / path).is_file()), None)


def layer_of(path: Path, layers: list[list[str]]) -> tuple[int, str] | None:
    for height, folders in enumerate(layers):
        for folder in folders:
            if path.is_relative_to(folder):
                return height, folder
    return None


def may_use(user: Path, used: Path) -> bool:
    for layers in (COMPILER, RUNTIME):
        above, below = layer_of(user, layers), layer_of(used, layers)
        if above and below and (above == below or above[0] > below[0]):
            return True
    return False


def parting_folders(user: Path, used: Path) -> tuple[Path, Path]:
    """The two folders at which the paths part. One may be the other's parent."""
    depth = len(Path(os.path.commonpath([user.parent, used.parent])).parts) + 1
    return Path(*user.parent.parts[:depth]), Path(*used.parent.parts[:depth])


def faults(root: Path) -> Iterator[str]:
    uses: defaultdict[Path, set[Path]] = defaultdict(set)
    for folder in ("include", "lib", "python/native", "runtime", "test", "tools"):
        for file in sorted((root / folder).rglob("*")):
            if file.suffix not in (".c", ".cpp", ".h", ".td"):
                continue
            source = file.relative_to(root)
            for name in _INCLUDE.findall(file.read_text("utf-8")):
                if ".." in Path(name).parts:
                    yield f'{source}: "{name}" must be a path from include/, lib/ or runtime/'
                elif folder == "test" or (header := find_header(root, source, name)) is None:
                    continue
                elif folder in ("include", "tools") and header.is_relative_to("lib"):
                    yield f"{source}: {header} is internal"
                elif not may_use(home_of(source), home_of(header)):
                    yield f"{source}: {header} is in no layer below it"
                else:
                    user, used = parting_folders(source, header)
                    uses[user] |= {used} - {user}
    try:
        graphlib.TopologicalSorter(uses).prepare()
    except graphlib.CycleError as cycle:
        yield f"these folders include each other: {', '.join(map(str, cycle.args[1][1:]))}"


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(sys.argv[1] if sys.argv[1:] else "."))) or 0)
