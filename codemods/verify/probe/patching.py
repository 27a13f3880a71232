"""Wraps functions in place."""

from __future__ import annotations

import functools
import importlib.machinery
import sys
from collections.abc import Callable
from typing import Any


def around(owner: Any, name: str, wrapper: Callable[..., Any]) -> None:
    """Replace `owner.name` with a function that calls `wrapper(original, *arguments, **options)`."""
    original = getattr(owner, name)

    @functools.wraps(original)
    def replacement(*arguments: Any, **options: Any) -> Any:
        return wrapper(original, *arguments, **options)

    setattr(owner, name, replacement)


def after_import(name: str, change: Callable[[Any], object]) -> None:
    """Calls `change` with the module if the script imports it, since importing it ourselves would be slow."""
    sys.meta_path.insert(0, _Watcher(name, change))


class _Watcher:
    def __init__(self, name: str, change: Callable[[Any], object]) -> None:
        self._name = name
        self._change = change

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        spec = importlib.machinery.PathFinder.find_spec(name, path) if name == self._name else None
        if spec:
            around(spec.loader, "exec_module", self._execute)
        return spec

    def _execute(self, original: Callable[[Any], None], module: Any) -> None:
        original(module)
        self._change(module)
