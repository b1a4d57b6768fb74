"""Has Node make the calls of a case through the model's ES module."""

import json
import shutil
import subprocess
from pathlib import Path

import numpy as np

ARRAYS = {
    "Uint8Array": "u1",
    "Int8Array": "i1",
    "Int16Array": "i2",
    "Int32Array": "i4",
    "BigInt64Array": "i8",
    "Uint16Array": "u2",
    "Uint32Array": "u4",
    "BigUint64Array": "u8",
    "Float32Array": "f4",
    "Float64Array": "f8",
}
NODE = """
import { readFileSync } from "node:fs";
import { replay } from "./replay.js";
const [name, calls] = JSON.parse(readFileSync(0, "utf8"));
const module = new WebAssembly.Module(readFileSync(`${name}.wasm`));
if (WebAssembly.Module.imports(module).length) throw new Error("the module has imports");
const { load } = await import(`./${name}.js`);
console.log(JSON.stringify(replay(await load(module), calls)));
"""


def prepare_for_node(folder):
    shutil.copy(Path(__file__).parent / "web/replay.js", folder)
    (folder / "package.json").write_text('{"type": "module"}')
    (folder / "main.js").write_text(NODE)
    return folder


def pack(array, elements=None):
    """`elements` is the dtype that JavaScript sees, where it lacks the array's."""
    (name,) = (name for name, code in ARRAYS.items() if (elements or array.dtype) == np.dtype(code))
    return {"type": name, "bytes": list(array.tobytes()), "shape": list(array.shape)}


def unpack(outcome):
    if isinstance(outcome, str):
        return outcome
    return [
        np.frombuffer(bytes(each["bytes"]), ARRAYS[each["type"]]).reshape(each["shape"])
        for each in outcome
    ]


def calls_of(case):
    return [{"method": call.method, "inputs": list(map(pack, call.inputs))} for call in case.calls]


def under_node(folder, name, calls):
    """The outcomes of plain calls, which those of prepared ones must equal."""
    options = {"cwd": folder, "input": json.dumps([name, calls]), "text": True, "timeout": 120}
    plain, prepared = json.loads(subprocess.check_output(["node", "main.js"], **options))
    assert plain == prepared
    return plain


def check_under_node(case, folder):
    case.compiled("wasm32").save(folder / f"{case.name}.wasm")
    case.check(list(map(unpack, under_node(folder, case.name, calls_of(case)))))
