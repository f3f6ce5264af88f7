"""A digest of a reader's code, by which a study knows that it has been edited.

A class from a notebook's cell has no source to read, and its pickle changes with every kernel. So this walks the
bytecode, with the values and the reader's other code that it refers to. Line numbers and comments do not count.
"""

import hashlib
import sys
import sysconfig
from collections.abc import Iterator
from functools import partial
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np
from torch import Tensor

INSTALLED = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))
INCIDENTAL = {"__doc__", "__module__", "__dict__", "__weakref__", "__firstlineno__", "__slotnames__", "training"}


def fingerprint(thing: Any) -> str:
    return hashlib.sha256("\0".join(_describe(thing, {})).encode()).hexdigest()[:10]


def _describe(thing: Any, seen: dict[int, Any]) -> Iterator[str]:
    if isinstance(thing, str | bytes | int | float | complex | range | slice | None):
        yield repr(thing)
    elif id(thing) not in seen:
        seen[id(thing)] = thing  # kept, so that its id is not used again
        yield type(thing).__qualname__
        for part in _parts(thing):
            yield from _describe(part, seen)
        del seen[id(thing)]


def _parts(thing: Any) -> Any:
    match thing:
        case Tensor():
            return str(thing.dtype), *thing.shape, thing.detach().cpu().double().numpy().tobytes()
        case np.ndarray() | np.generic():
            return str(thing.dtype), *thing.shape, thing.tobytes()
        case list() | tuple():
            return thing
        case set() | frozenset():
            return sorted(map(fingerprint, thing))
        case dict():
            return [item for item in thing.items() if item[0] not in INCIDENTAL]
        case CodeType():
            return thing.co_code, thing.co_consts, thing.co_names
        case MethodType() | staticmethod() | classmethod():
            return thing.__func__, getattr(thing, "__self__", None)
        case property():
            return [thing.fget]
        case partial():
            return thing.func, thing.args, thing.keywords
        case ModuleType():
            own = {name: value for name, value in vars(thing).items() if not name.startswith("__")}
            return [thing.__name__] if _is_installed(thing.__name__) else [own]
        case type() | FunctionType() if _is_installed(thing.__module__):
            return thing.__qualname__, getattr(thing, "__wrapped__", None)  # a decorator may hold the reader's code
        case type():
            return dict(vars(thing)), thing.__bases__
        case FunctionType():
            used = {name: thing.__globals__[name] for name in _names(thing.__code__) if name in thing.__globals__}
            cells = [cell.cell_contents for cell in thing.__closure__ or ()]
            return thing.__code__, thing.__defaults__, thing.__kwdefaults__, cells, used
    return type(thing), getattr(thing, "__name__", None), getattr(thing, "__dict__", None) or _plain_repr(thing)


def _plain_repr(thing: Any) -> str:
    return repr(thing).partition(" at 0x")[0]


def _names(code: CodeType) -> list[str]:
    inner = [name for constant in code.co_consts if isinstance(constant, CodeType) for name in _names(constant)]
    return [*code.co_names, *inner]


def _is_installed(module: str | None) -> bool:
    """Python's own modules, installed packages and lmlib are taken not to change."""
    package = (module or "").partition(".")[0]
    file = getattr(sys.modules.get(package), "__file__", None) or ""
    return package != "__main__" and (package in (*sys.stdlib_module_names, "lmlib") or file.startswith(INSTALLED))
