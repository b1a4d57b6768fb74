"""WebAssembly against the native results, under Node and inside Chromium's AudioWorklet."""

import json
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import ml_dtypes
import numpy as np
import pytest
import torch
from browser import chromium
from node_driver import calls_of, check_under_node, pack, prepare_for_node, under_node, unpack
from platform_models import CASES

import rnnexport
from rnnexport._compiler import compile_mlir

WORKLET = """
import { loadSync } from "./NAME.js";
import { replay } from "./replay.js";
registerProcessor("replay", class extends AudioWorkletProcessor {
  constructor({ processorOptions: { wasm, calls } }) {
    super();
    this.work = () => replay(loadSync(wasm), calls);
  }
  process() {
    this.port.postMessage(this.work());
    return false;
  }
});
"""
PAGE = """(async (name, calls) => {
  const context = new OfflineAudioContext(1, 128, 48000);
  await context.audioWorklet.addModule(`${name}_worklet.js`);
  const { load } = await import(`/${name}.js`);
  (await load(`${name}.wasm`)).createStream().free();
  const wasm = await (await fetch(`${name}.wasm`)).arrayBuffer();
  const node = new AudioWorkletNode(context, "replay", { processorOptions: { wasm, calls } });
  node.connect(context.destination);
  return new Promise((resolve, reject) => {
    node.port.onmessage = ({ data }) => resolve(data);
    node.onprocessorerror = ({ message }) => reject(new Error(message));
    context.startRendering();
  });
})"""
each_case = pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return prepare_for_node(tmp_path_factory.mktemp("wasm"))


@pytest.fixture(scope="module")
def page(folder):
    (folder / "index.html").write_text("<!doctype html>")
    handler = partial(SimpleHTTPRequestHandler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server, chromium() as page:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        page.open(f"http://127.0.0.1:{server.server_port}/")
        yield page
        server.shutdown()


@each_case
def test_under_node(folder, case):
    check_under_node(case, folder)


@each_case
def test_inside_an_audio_worklet(folder, page, case):
    case.compiled("wasm32").save(folder / f"{case.name}.wasm")
    (folder / f"{case.name}_worklet.js").write_text(WORKLET.replace("NAME", case.name))
    for outcomes in page.evaluate(f"{PAGE}('{case.name}', {json.dumps(calls_of(case))})"):
        case.check(list(map(unpack, outcomes)))


def test_every_dtype_passes_through(folder):
    kinds = [(f"{sign}int{n}", f"i{n}", None) for sign in ("", "u") for n in (8, 16, 32, 64)]
    kinds += [("bool", "i1", "u1"), ("float16", "f16", "u2"), (ml_dtypes.bfloat16, "bf16", "u2")]
    kinds += [("float32", "f32", None), ("float64", "f64", None)]
    kinds += [("complex64", "2xf32", "f4"), ("complex128", "2xf64", "f8")]
    types = [f"tensor<?x{element}>" for _, element, _ in kinds]
    names = [np.dtype(dtype).name for dtype, _, _ in kinds]
    ports = [
        tensor + f' {{rnnexport.dtype = "{name}"}}' * name.startswith(("uint", "complex"))
        for tensor, name in zip(types, names, strict=True)
    ]
    text = f"""func.func @forward({", ".join(f"%{i}: {port}" for i, port in enumerate(ports))})
        -> ({", ".join(ports)}) {{
      return {", ".join(f"%{i}" for i in range(len(kinds)))} : {", ".join(types)}
    }}"""
    compile_mlir(text, {}, target="wasm32").save(folder / "dtypes.wasm")
    values = np.array([3, 0, -101])
    inputs = [pack((values * 3).astype(dtype), seen) for dtype, _, seen in kinds]
    assert under_node(folder, "dtypes", [{"method": "forward", "inputs": inputs}]) == [inputs]


class SmallLstm(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.lstm, self.dense = torch.nn.LSTM(1, 32), torch.nn.Linear(32, 1)

    def forward(self, x):
        return self.dense(self.lstm(x)[0])


def test_a_small_lstm_is_small(tmp_path):
    model, x = SmallLstm().eval(), torch.randn(9, 1, 1)
    options = {"dynamic_shapes": ({0: "T"},), "target": "wasm32", "verify": False}
    rnnexport.compile(model, (x,), **options).save(tmp_path / "lstm.wasm")
    downloaded = sum((tmp_path / name).stat().st_size for name in ("lstm.wasm", "lstm.js"))
    assert downloaded - sum(each.nbytes for each in model.parameters()) < 40_000
