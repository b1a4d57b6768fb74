"""Finds the attributes in which a module may keep state, by watching one call of a copy."""

from __future__ import annotations

import sys
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from rnnexport._errors import SourceLocation, UnsupportedError
from rnnexport._importers.export import advice, locations, places
from rnnexport._importers.export.places import MISSING
from rnnexport._importers.export.snapshot import Name, Snapshot
from rnnexport._importers.torch_private import script, tracing

_MODULE_MEMBERS = frozenset(dir(nn.Module()))


@dataclass(frozen=True)
class StateAttribute:
    """A buffer or other attribute that a call reads before it writes it."""

    module: str
    attribute: str
    location: SourceLocation | None
    fixed_tensors: bool
    """Whether it holds only tensors, whose number and shapes the call keeps."""
    changed: bool
    """Whether the example leaves it changed. If not, other inputs still might."""

    @property
    def name(self) -> str:
        return f"{self.module}.{self.attribute}".lstrip(".")


class AttributeWatch:
    """Changes the classes of the model's modules, so it is for a copy."""

    def __init__(self, model: nn.Module) -> None:
        modules = dict(model.named_modules())
        registered = set(map(id, modules.values()))
        self._watches = [_ModuleWatch(path, each, registered) for path, each in modules.items()]

    def state(self) -> list[StateAttribute]:
        """After the call. Writes in place do not show, but tracing sees those."""
        found, owners = [], dict[int, str]()
        for watch in self._watches:
            for state, holders in watch.state():
                found.append(state)
                for holder in holders:
                    # Tracing and scripting would each give the two a container of its own.
                    if (other := owners.setdefault(id(holder), state.name)) != state.name:
                        reason = advice.SHARED.format(name=state.name, other=other)
                        raise UnsupportedError(reason, state.location)
        return found


class _ModuleWatch:
    def __init__(self, path: str, module: nn.Module, registered: set[int]) -> None:
        self._path, self._module = path, module
        self._read_first: dict[str, SourceLocation | None] = {}
        self._written: dict[str, SourceLocation | None] = {}
        self._before = self._attributes()
        self._forms = {name: _form(value) for name, value in self._before.items()}
        self._snapshots = {name: Snapshot(whole=True, excluded=registered) for name in self._before}
        for name, value in self._before.items():
            self._snapshots[name].add(value, Name(name, name))
        self._hooks = Snapshot(whole=True, excluded=registered)
        for hook in tracing.forward_hooks(module):
            name = type(getattr(hook, "__self__", hook)).__name__
            self._hooks.add(hook, Name(name, name))
        if isinstance(module, torch.jit.ScriptModule):
            self._read_first = dict.fromkeys(self._before)
        else:
            self._log_uses()

    def state(self) -> list[tuple[StateAttribute, list[object]]]:
        """Each with the objects within it that changed."""
        for change in self._hooks.changes():
            raise UnsupportedError(advice.OUTSIDE.format(name=change.name.text))
        read_first, written, after = dict(self._read_first), dict(self._written), self._attributes()
        found = []
        for name in (each for each in self._before | after if each in read_first):
            old, new = self._before.get(name, MISSING), after.get(name, MISSING)
            changes = self._snapshots[name].changes() if name in self._snapshots else []
            changed = bool(changes) or not places.same(old, new)
            fixed = self._forms.get(name) is not None and self._forms[name] == _form(new)
            # Tracing follows neither a scripted module's attributes nor a rebound parameter.
            if isinstance(self._module, torch.jit.ScriptModule):
                changed, fixed = not places.same_leaves(old, new), False
            elif isinstance(old, nn.Parameter):
                # One that is set through its table is derived from others, as by weight drop.
                changed, fixed = changed and name in written, False
            location = written.get(name) or read_first[name]
            state = StateAttribute(self._path, name, location, fixed, changed)
            if any(change.is_draw for change in changes):
                raise UnsupportedError(advice.DRAWN.format(name=state.name), location)
            found.append((state, [change.holder for change in changes]))
        return found

    def _attributes(self) -> dict[str, Any]:
        if isinstance(self._module, torch.jit.ScriptModule):
            return script.data_attributes(self._module)
        buffers, plain = tracing.attribute_tables(self._module)
        parameters = self._module.named_parameters(recurse=False, remove_duplicate=False)
        return dict(self._module.named_children()) | dict(parameters) | buffers | plain

    def _log_uses(self) -> None:
        """Logs where each attribute is written, and where it is read before any write."""
        read_first, written, names = self._read_first, self._written, list(self._before)
        base: Any = type(self._module)

        def get(self: nn.Module, name: str) -> Any:
            is_table = name == "__dict__" and locations.is_user_file(
                sys._getframe(1).f_code.co_filename
            )
            for each in names if is_table else [name]:
                if each not in written and each not in read_first and each not in _MODULE_MEMBERS:
                    read_first[each] = locations.current()
            return base.__getattribute__(self, name)

        def put(self: nn.Module, name: str, value: Any) -> None:
            written.setdefault(name, locations.current())
            base.__setattr__(self, name, value)

        members = {"__getattribute__": get, "__setattr__": put, "__module__": base.__module__}
        self._module.__class__ = type(base)(base.__name__, (base,), members)


def _form(value: Any) -> Any:
    """The nesting, shapes and dtypes of tensors in plain containers. None for anything else."""
    leaves, nesting = tracing.flatten(value)
    if not all(isinstance(leaf, Tensor) for leaf in leaves):
        return None
    return nesting, [(leaf.shape, leaf.dtype) for leaf in leaves]
