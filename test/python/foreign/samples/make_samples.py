"""Writes models as JAX, Keras and torch-mlir lower them, with calls and their results."""

import argparse
import json
import os
import warnings
from pathlib import Path

os.environ["KERAS_BACKEND"] = "jax"

import flax.linen
import jax
import jax.numpy as jnp
import keras
import numpy as np
import routes
import torch
from jax.nn import sigmoid
from torch import nn


class Maker:
    """Each public method makes one sample. `layer` names our layer that does the same work."""

    def __init__(self, options, width, hidden):
        self.random = np.random.default_rng(18)
        self.steps, self.batch = options.steps, options.batch
        self.width, self.hidden = options.hidden or width, options.hidden or hidden
        self.x = self._noise(self.batch, self.steps, self.width)
        torch.manual_seed(18)

    def _noise(self, *shape):
        return self.random.standard_normal(shape, np.float32)

    def _weights(self, *shape):
        return self._noise(*shape) / np.float32(np.sqrt(self.hidden))

    def _layer(self, kind, **options):
        sizes = {"input_size": self.width, "hidden_size": self.hidden}
        return {"kind": kind, "batch_first": True, **sizes, **options}

    def _jax(self, function, *calls, layer=None):
        results = [jax.tree.leaves(jax.jit(function)(*call)) for call in calls]
        return routes.from_jax(function, calls[0]), calls, results, layer

    def _flax(self, module, layer, *lengths):
        shapes = jax.eval_shape(module.init, jax.random.key(0), self.x)
        weights = jax.tree.map(lambda each: self._weights(*each.shape), shapes)

        def apply(x, lengths=None):
            return module.apply(weights, x, seq_lengths=lengths)

        return self._jax(apply, (self.x, *lengths), layer=layer)

    def _keras(self, x, *layers, layer=None):
        model = keras.Sequential([keras.Input(batch_shape=x.shape, dtype=x.dtype.name), *layers])
        model.set_weights([self._weights(*each.shape) for each in model.get_weights()])
        return self._jax(model, (x,), layer=layer)

    @staticmethod
    def _torch(text, module, calls, layer=None):
        with torch.no_grad():
            results = [jax.tree.leaves(module(*call)) for call in calls]
        return text, calls, results, layer

    def _lstm_cell(self, width):
        """Multiplies the joined input and state by one matrix."""
        matrix = self._weights(width + self.hidden, 4 * self.hidden)
        bias = self._weights(4 * self.hidden)

        def cell(x, h, c):
            i, g, f, o = jnp.split(jnp.concatenate([x, h], -1) @ matrix + bias, 4, -1)
            c = sigmoid(f + 1) * c + sigmoid(i) * jnp.tanh(g)
            return sigmoid(o) * jnp.tanh(c), c

        return cell

    def flax_lstm(self):
        """A product for each gate."""
        return self._flax(flax.linen.RNN(flax.linen.LSTMCell(self.hidden)), self._layer("LSTM"))

    def flax_ragged_gru(self):
        layers = [flax.linen.RNN(flax.linen.GRUCell(self.hidden)) for _ in range(2)]
        lengths = self.random.integers(1, self.steps, self.batch, np.int32)
        both = self._layer("GRU", bidirectional=True)
        return self._flax(flax.linen.Bidirectional(*layers), both, lengths)

    def jax_mapped_gru(self):
        """Matrices times vectors, with the batch from `vmap` and the state as an argument."""
        from_input = self._weights(3 * self.hidden, self.width)
        from_state = self._weights(3 * self.hidden, self.hidden)
        bias = self._weights(3 * self.hidden)

        def step(h, x):
            given, kept = jnp.split(from_input @ x + bias, 3), jnp.split(from_state @ h, 3)
            reset, update = (sigmoid(given[gate] + kept[gate]) for gate in range(2))
            fresh = jnp.tanh(given[2] + reset * kept[2])
            return (fresh + update * (h - fresh),) * 2

        def run(x, h):
            return jax.lax.scan(step, h, x)[::-1]

        call = self.x, self._noise(self.batch, self.hidden)
        return self._jax(jax.vmap(run), call, layer=self._layer("GRU"))

    def jax_counted_lstm(self):
        """An `scf.while` whose counter is a tensor."""
        cell = self._lstm_cell(self.width)

        def run(x, count):
            def step(t, carried):
                h, c = cell(x[:, t], *carried[1:])
                return jax.lax.dynamic_update_slice(carried[0], h[:, None], (0, t, 0)), h, c

            zeros = jnp.zeros((self.batch, self.hidden))
            outputs = jnp.zeros((self.batch, self.steps, self.hidden))
            return jax.lax.fori_loop(0, count, step, (outputs, zeros, zeros))[0]

        # Past the end, JAX takes the last step again.
        counts = (self.steps, 2, 0, -1, self.steps + 2)
        calls = [(self.x, np.int32(count)) for count in counts]
        return self._jax(run, *calls, layer=self._layer("LSTM"))

    def jax_decoder(self):
        """A loop that ends on data."""
        cell = self._lstm_cell(self.width)
        table, head = jnp.asarray(self._noise(6, self.width)), self._noise(self.hidden, 6)

        def step(carried):
            count, tokens, token, h, c = carried
            h, c = cell(table[token], h, c)
            token = jnp.argmax(h @ head)
            tokens = jax.lax.dynamic_update_slice(tokens, token[None], (count,))
            return count + 1, tokens, token, h, c

        def decode(token, h):
            start = 0, jnp.full(self.steps, -1), token, h, h
            return jax.lax.while_loop(lambda s: (s[0] < self.steps) & (s[2] != 0), step, start)

        return self._jax(decode, *((np.int32(each), self._noise(self.hidden)) for each in range(6)))

    def keras_lstm(self):
        lstm = keras.layers.LSTM(self.hidden, return_sequences=True)
        return self._keras(self.x, lstm, layer=self._layer("LSTM"))

    def keras_masked_gru(self):
        self.x[0, 2:4] = 0
        gru = keras.layers.Bidirectional(keras.layers.GRU(self.hidden, return_sequences=True))
        both = self._layer("GRU", bidirectional=True)
        return self._keras(self.x, keras.layers.Masking(), gru, layer=both)

    def keras_tagger(self):
        """A table and a convolution that are just large enough to be quantized."""
        return self._keras(
            self.random.integers(0, 128, (self.batch, self.steps), np.int32),
            keras.layers.Embedding(128, 32),
            keras.layers.Conv1D(32, 4, padding="causal", activation="relu"),
            keras.layers.GRU(self.hidden, reset_after=False),
            keras.layers.LayerNormalization(),
            keras.layers.Dense(5, activation="softmax"),
        )

    def torch_mlir_lstm(self):
        """From an ONNX file with a dynamic length and batch."""

        class Layer(nn.LSTM):
            def forward(self, x, h, c):
                y, (h, c) = super().forward(x, (h, c))
                return y, h, c

        module = Layer(self.width, self.hidden).eval()
        calls = [
            (torch.randn(steps, batch, self.width), *torch.randn(2, 1, batch, self.hidden))
            for steps, batch in ((self.steps, self.batch), (1, 1), (3, 5))
        ]
        text = routes.from_onnx(module, calls[0], [{0: "T", 1: "B"}, {1: "B"}, {1: "B"}])
        return self._torch(text, module, calls, self._layer("LSTM", batch_first=False))

    def torch_mlir_cell(self):
        """From PyTorch itself: one step, with its weights as resources."""
        module = nn.GRUCell(self.width, self.hidden).eval()
        call = torch.randn(self.batch, self.width), torch.randn(self.batch, self.hidden)
        return self._torch(routes.from_pytorch(module, call), module, [call])


NAMES = [name for name in vars(Maker) if not name.startswith("_")]
# The others are smaller than what `quantize` rounds.
HIDDEN = {"flax_lstm": 32, "keras_lstm": 32, "torch_mlir_lstm": 32}


def main():
    parser = argparse.ArgumentParser(prog="scripts/foreign-samples", description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", default=Path(__file__).parent)
    parser.add_argument("--hidden", type=int, help="units, and inputs too (default: a few)")
    parser.add_argument("--steps", type=int, default=7)
    parser.add_argument("--batch", type=int, default=2)
    parser.add_argument("--only", metavar="NAME", nargs="+", choices=NAMES)
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    warnings.simplefilter("ignore")
    for name in options.only or NAMES:
        text, calls, results, layer = getattr(Maker(options, 8, HIDDEN.get(name, 6)), name)()
        (options.folder / f"{name}.mlir").write_text(text.rstrip() + "\n")
        arrays = {
            f"{side}.{call}.{number}": np.asarray(array)
            for side, lists in (("input", calls), ("output", results))
            for call, each in enumerate(lists)
            for number, array in enumerate(each)
        }
        np.savez(options.folder / f"{name}.npz", layer=json.dumps(layer), **arrays)


if __name__ == "__main__":
    main()
