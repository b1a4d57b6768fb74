"""Holds the C API and the plugin to the public C++ headers, and those to the manual.

write INCLUDE            prints a C program that uses the counterpart of each pass, pipeline and
                         pattern set, and prints the passes' names
compare MANUAL PRINTED   compares those with the manual, and prints a flag of mlir-opt with them all
"""

import re
import sys
from pathlib import Path

PROGRAM = """
#include "rnnexport-c/Passes.h"
#include "rnnexport-c/Pipelines.h"

#include <stdio.h>

static void print(MlirStringRef text, void *unused) { fwrite(text.data, 1, text.length, stdout); }

int main(void) {
  MlirContext context = mlirContextCreateWithThreading(false);
  MlirPassManager owner = mlirPassManagerCreate(context), other = mlirPassManagerCreate(context);
  MlirOpPassManager passes = mlirPassManagerGetAsOpPassManager(owner);
  MlirRewritePatternSet patterns = mlirRewritePatternSetCreate(context);
  CALLS
  mlirPrintPassPipeline(passes, print, NULL);
  mlirRewritePatternSetDestroy(patterns);
  mlirPassManagerDestroy(other);
  mlirPassManagerDestroy(owner);
  mlirContextDestroy(context);
}
"""
FLAG = r"(?:convert-)?rnn[a-z]*-[\w-]+"


def write(include):
    def find(pattern, files):
        paths = sorted(Path(include, "rnnexport").rglob(files))
        found = re.findall(pattern, "".join(path.read_text() for path in paths), re.M)
        assert found, pattern
        return found

    calls = [
        f"mlirOpPassManagerAddOwnedPass(passes, mlirCreateRNNExport{name}());"
        for name in find(r"^def (\w+)", "Passes.td")
    ]
    calls += [
        f"mlirRNNExportBuild{name}(mlirPassManagerGetAsOpPassManager(other));"
        for name in find(r"\bbuild(\w+Pipeline)\(", "*.h")
    ]
    calls += [
        f"mlirRNNExportPopulate{name}(patterns{', 0' * options.count(',')});"
        for name, options in find(r"\bpopulate(\w+)\(([^)]*)\)", "*.h")
    ]
    print(PROGRAM.replace("CALLS", "\n  ".join(calls)))


def compare(manual, printed):
    pipelines, passes = (
        set(re.findall(rf"^\| `--({FLAG})`", part, re.M))
        for part in Path(manual).read_text().split("\n## Passes\n")
    )
    in_c = set(re.findall(rf"[(,]\s*({FLAG})", Path(printed).read_text()))
    assert in_c == passes, f"only in C, or only in the manual: {in_c ^ passes}"
    # The input has no inner module, so nothing runs.
    print(f"--pass-pipeline=builtin.module(builtin.module({','.join(pipelines | passes)}))")


{"write": write, "compare": compare}[sys.argv[1]](*sys.argv[2:])
