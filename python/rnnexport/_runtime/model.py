"""A compiled model, as Python sees it."""

from __future__ import annotations

import functools
import numbers
import os
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NoReturn

from numpy.typing import NDArray

from rnnexport._errors import Error, InputError, LoadError
from rnnexport._runtime import _native
from rnnexport._runtime.arguments import Arguments
from rnnexport._runtime.arrays import allow_torch, dense, is_torch, view_of
from rnnexport._runtime.device_call import DeviceCall, InFlight, is_on_device
from rnnexport._runtime.entries import Entry
from rnnexport._runtime.library import ForeignLibrary, Library
from rnnexport._runtime.signature import Signature, own_state

_LARGEST_INT32 = 2**31 - 1
_OWN_LIMIT = 0
_ONLY_FOR_STREAMS = ("flush", "lookahead")


class Method(functools.partial[Any]):
    """One of a compiled model's `methods`. Call it as you would that of the source."""

    _model: CompiledModel
    _entry: Entry

    @property
    def signature(self) -> Signature:
        """Its inputs and outputs, and the state that all methods share."""
        return self._entry.signature

    def __reduce__(self) -> tuple[Any, ...]:
        return _method_of, (self._model, self._entry.name)

    def __repr__(self) -> str:
        return f"<compiled method {self._entry.name}{self.signature}>"


def _method_of(model: CompiledModel, name: str) -> Method:
    entry = model._library.callables[name]
    method = Method(model._bind(entry.position))
    method._model, method._entry = model, entry
    return method


class _Methods(Mapping[str, Method]):
    def __init__(self, model: CompiledModel) -> None:
        self._model = model

    def __getitem__(self, name: str) -> Method:
        return _method_of(self._model, name)

    def __iter__(self) -> Iterator[str]:
        return iter(self._model._library.callables)

    def __len__(self) -> int:
        return len(self._model._library.callables)

    def __repr__(self) -> str:
        return repr(dict(self))


class CompiledModel(_native.Stream):
    """A model as native code, with one stream of state. Call it as you would its source.

    Torch tensors in give torch tensors out, and NumPy arrays give NumPy arrays. A model for
    CUDA also takes tensors on its device, and then gives its results there. Calls on one model
    take turns; `clone` gives a stream that can run beside it. Get one from `rnnexport.compile`
    or `rnnexport.load`. One for another processor or system can be saved, and a call raises
    `LoadError`.
    """

    def __init__(self, library: Library | ForeignLibrary, threads: int | None) -> None:
        self._library = library
        self._threads = threads
        self._in_flight = InFlight() if self.signature.target.startswith("cuda") else None
        # A model for another machine cannot run here, but can still be saved.
        self._obstacle: str | None = None
        limit = _OWN_LIMIT if threads is None else min(threads, _LARGEST_INT32)
        is_callable = len(library.entries) == 1 or library.main.name == "forward"
        main = library.main.position if is_callable else -1
        self._name_methods({name: library.callables[name].position for name in self._free_names()})
        try:
            path = library.loader_path()
            assert isinstance(library, Library)
            self._open(path, library.manifest.name, limit, library.plans, main)
        except LoadError as error:
            self._obstacle = error.message

    @property
    def signature(self) -> Signature:
        """The names, types and shapes of the model's inputs, outputs and state.

        With several methods, it is that of `forward`, or else of the first.
        """
        return self._library.main.signature

    @property
    def methods(self) -> Mapping[str, Method]:
        """Each compiled method by name, with its own `signature`. They share this stream's state.

        A method is also an attribute, unless its name is taken, as `reset` is, or starts with `_`.
        One that takes no tensor gives the kind that the last call was given, or NumPy's at first.
        """
        return _Methods(self)

    @property
    def lookahead(self) -> int | None:
        """The most input steps that an output waits for, or None if the model is no stream.

        Of several streamed methods it is the longest. Each `signature.stream` has its own.
        """
        streams = (entry.signature.stream for entry in self._library.entries.values())
        return max((stream.lookahead for stream in streams if stream), default=None)

    def flush(self) -> Any:
        """Ends a stream's recording, and starts a new one.

        It returns the rest of each output, nested as a call's results are, in the kind of arrays
        that the last call gave. An output with no time axis has its value for the whole recording.
        Of several streamed methods, each but `forward` has its own `METHOD_flush`.
        """
        if "flush" in self.methods:
            return self.methods["flush"]()
        if others := [x.flush.name for x in self._library.entries.values() if x.flush]:
            raise InputError(f"the model has several streams; call one of ({', '.join(others)})")
        raise InputError("the model is no stream, so it has nothing to flush; compile with stream=")

    @property
    def device(self) -> int | None:
        """The number of the model's CUDA device, or None if it has none yet, or is for a CPU."""
        return self._get_device()

    def set_device(self, device: int) -> None:
        """Opens the CUDA device with that number, and moves the model and its state there.

        Otherwise the first call picks the device of its tensors, or device 0 for host arrays.
        """
        if type(device) is not int or not 0 <= device <= _LARGEST_INT32:
            raise InputError(f"the device is {device!r}, expected a number from 0")
        self._set_device(device)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a library and its C header, replacing each atomically.

        The suffix is `.so`, `.a` or `.o`. Apple's systems have `.dylib` for the first, and Cortex-M
        has none. Windows has `.dll`, with its import library, `.lib` or `.obj`. A `.wasm` comes
        with a `.js` and a `.d.ts`, and no header.

        The symbols' prefix comes from the file's name, except that a loaded or unpickled model for
        Linux keeps the one it has. The library starts from the initial state, not the current one.
        """
        self._library.save(Path(path))

    def reset(self) -> None:
        """Returns to the state that the model was compiled with."""
        self._reset()

    def seed(self, seed: int) -> None:
        """Starts the model's random numbers afresh from a 64-bit seed, if it draws any.

        Their generator is part of the state, and starts as if seeded with 0.
        """
        is_integer = isinstance(seed, numbers.Integral) and not isinstance(seed, bool)
        if not is_integer or not -(2**63) <= int(seed) < 2**64:
            raise InputError(f"the seed is {seed!r}, expected an integer of 64 bits")
        self._seed(int(seed) % 2**64)

    def state_dict(self) -> dict[str, NDArray[Any]]:
        """A copy of everything that calls change, by name."""
        names = (spec.name for spec in self.signature.state)
        return dict(zip(names, self._get_state(), strict=True))

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Copies in an array or tensor for each name in `state_dict`: all of them or none."""
        names = [spec.name for spec in self.signature.state]
        if not isinstance(state, Mapping):
            raise InputError(f"the state is a {type(state).__name__}, expected a dict")
        if set(state) != set(names):
            raise InputError(f"the state has keys {list(state)}, expected {names}")
        arrays = []
        for spec in self.signature.state:
            label = f"state '{spec.name}'"
            arrays.append(dense(view_of(state[spec.name], label), spec, label))
        self._set_state(tuple(arrays))
        if self.lookahead is not None and any(map(is_torch, state.values())):
            self._gives_torch = True

    def clone(self) -> CompiledModel:
        """A new stream with a copy of the state, sharing the code and weights."""
        copy = _restore(self._library, self._threads, self._state_if_any())
        copy._gives_torch = self._gives_torch
        if (device := self.device) is not None:
            copy.set_device(device)
            copy._gives_on_device = self._gives_on_device
        return copy

    def __deepcopy__(self, memo: object) -> CompiledModel:
        return self.clone()

    def __reduce__(self) -> tuple[object, ...]:
        parts = self._library, self._threads, self._state_if_any()
        if len(self._library.callables) == 1:
            return _restore, parts
        return _restore, parts, (None, {"_gives_torch": self._gives_torch})

    def __repr__(self) -> str:
        return f"<CompiledModel for {self.signature.target}: {'; '.join(self._outline())}>"

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self._free_names()]

    def _free_names(self) -> list[str]:
        unused = _ONLY_FOR_STREAMS if self.lookahead is None else ()
        names = (name for name in self._library.callables if not name.startswith("_"))
        return [name for name in names if name in unused or not hasattr(type(self), name)]

    def _outline(self) -> list[str]:
        """The signature, or each of them and then the state."""
        entries, state = self._library.entries, own_state(self.signature)
        if list(entries) == ["forward"]:
            return [str(self.signature)]
        lines = [f"{name}{replace(x.signature, state=())}" for name, x in entries.items()]
        return lines + [f"with state ({', '.join(map(str, state))})"] * bool(state)

    def _state_if_any(self) -> dict[str, NDArray[Any]] | None:
        return self.state_dict() if self._obstacle is None else None

    def _convert_and_call(
        self, position: int, args: tuple[object, ...], kwargs: dict[str, object] | None
    ) -> Any:
        """The extension hands over each call whose arguments it cannot use as they are."""
        entry, in_flight = self._library.numbered[position], self._in_flight
        set_aside = None if in_flight is None else is_on_device
        arguments = Arguments(
            entry.structure, entry.signature.inputs, args, kwargs or {}, set_aside
        )
        if self._gives_torch and not entry.signature.inputs:
            allow_torch()
        if in_flight is not None and (
            arguments.aside or (entry.is_flush and self._gives_on_device)
        ):
            result = DeviceCall(self, entry, arguments).run(in_flight)
        else:
            result = self._run(position, arguments.arrays, arguments.has_torch)
        return arguments.write_back(result)

    def _refuse_to_choose(self) -> NoReturn:
        raise InputError(
            f"the model has no method 'forward'; call one of ({', '.join(self.methods)})"
        )

    def _refuse_to_run(self) -> NoReturn:
        raise LoadError(str(self._obstacle))


def load(path: str | os.PathLike[str], threads: int | None = None) -> CompiledModel:
    """Loads a `.so` for Linux that `CompiledModel.save` or `rnnexport-compile` wrote.

    `threads` is an upper bound; None keeps the one that the model was compiled with. A library
    is native code, so load only those that you trust.
    """
    check_threads(threads, LoadError)
    try:
        model = CompiledModel(Library(Path(path).read_bytes()), threads)
        if model._obstacle is not None:
            model._refuse_to_run()
    except OSError as error:
        raise LoadError(f"cannot load {path}: {error.strerror}") from error
    except LoadError as error:
        raise LoadError(f"cannot load {path}: {error.message}") from None
    return model


def check_threads(threads: object, error: type[Error]) -> None:
    if threads is not None and (type(threads) is not int or threads < 1):
        raise error(f"threads is {threads!r}, expected a positive integer or None")


def _restore(
    library: Library | ForeignLibrary, threads: int | None, state: Mapping[str, Any] | None
) -> CompiledModel:
    model = CompiledModel(library, threads)
    if state is not None:
        model.load_state_dict(state)
    return model
