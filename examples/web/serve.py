"""Compiles the published Silero voice activity detector for the page beside this file.

Then serves the page to this machine alone.
"""

from __future__ import annotations

import argparse
import contextlib
import importlib.metadata
import shutil
import signal
import sys
import tempfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import torch

import rnnexport

RATE, CHUNK = 16000, 512


def build(folder: Path) -> None:
    """Fills the folder with all that a static web server needs."""
    # Importing the package would need torchaudio, which its model does not.
    package = importlib.metadata.distribution("silero-vad")
    model = Path(str(package.locate_file("silero_vad/data/silero_vad.jit")))
    example = (torch.zeros(1, CHUNK), RATE)
    compiled = rnnexport.compile(model, example, dynamic_shapes=(None, None), target="wasm32")
    compiled.save(folder / "vad.wasm")
    for file in Path(__file__).parent.iterdir():
        if file.suffix in (".html", ".js"):
            shutil.copy(file, folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=8000, help="0 takes any that is free")
    port = parser.parse_args().port
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with tempfile.TemporaryDirectory() as folder:
        try:
            handler = partial(SimpleHTTPRequestHandler, directory=folder)
            server = ThreadingHTTPServer(("127.0.0.1", port), handler)
        except (OSError, OverflowError) as error:
            sys.exit(f"cannot serve on port {port}: {error}; choose another with --port")
        with server, contextlib.suppress(KeyboardInterrupt):
            build(Path(folder))
            print(f"Open http://127.0.0.1:{server.server_port}/ (Ctrl-C stops)", flush=True)
            server.serve_forever()


if __name__ == "__main__":
    main()
