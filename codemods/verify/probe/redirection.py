"""Redirects Python's file functions to the mirror, so that the script can write and read back what it wrote.

This is for the script's sake. What protects the user's files is the sandbox.
"""

from __future__ import annotations

import builtins
import contextlib
import functools
import importlib.util
import io
import os
import posix
import shutil
import stat
import sys
import types
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from .mirror import Mirror

_WRITE_FLAGS = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND


def install(mirror: Mirror, root: str) -> None:
    _Redirection(mirror).install()
    sys.meta_path.insert(0, _MirroredImports(mirror, root))


class _MirroredImports:
    """Loads the project's modules from the mirror, even if the project is installed in editable mode."""

    def __init__(self, mirror: Mirror, root: str) -> None:
        self._mirror = mirror
        self._root = root.rstrip("/") + "/"

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        finders: list[Any] = [f for f in sys.meta_path if f is not self and hasattr(f, "find_spec")]
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in finders)), None)
        origin = getattr(spec, "origin", None) or ""
        is_projects = origin.startswith(self._root) and origin.endswith(".py")
        if is_projects and self._mirror.is_opened_up(origin.rpartition("/")[0]):
            return importlib.util.spec_from_file_location(name, self._mirror.of(origin))
        return spec


class _Redirection:
    def __init__(self, mirror: Mirror) -> None:
        self._mirror = mirror

    def install(self) -> None:
        mirror = self._mirror
        changed = functools.partial(mirror.writable, keep_content=True)
        replaced = functools.partial(mirror.writable, keep_content=False)
        self._patch(os, "stat access listdir readlink statvfs", self._readable)
        self._patch(os, "lstat", self._unlinked)
        self._patch(os, "scandir", self._walkable)
        self._patch(torch, "load", self._readable)
        self._patch(os, "mkdir unlink remove", mirror.entry)
        self._patch(os, "rmdir chdir", mirror.opened_up)
        self._patch(os, "rename replace", mirror.entry, mirror.entry)
        self._patch(os, "link", changed, mirror.entry)
        self._patch(
            os,
            "symlink",
            lambda target: mirror.of(target) if target.startswith("/") else target,
            mirror.entry,
        )
        self._patch(os, "chmod chown utime truncate setxattr", self._folder_or(changed))
        self._patch(torch.serialization._open_zipfile_writer_file, "__init__", str, replaced)
        with contextlib.suppress(ImportError):
            self._patch(
                importlib.import_module("sqlite3"),
                "connect",
                lambda path: path if path.startswith((":", "file:")) else changed(path),
            )
        with contextlib.suppress(ImportError):
            safetensors = importlib.import_module("safetensors")
            self._patch(safetensors, "serialize_file", str, replaced)
            self._patch(safetensors, "safe_open", self._readable)
        self._patch_opening()
        self._patch_rmtree()
        # Before Python 3.11, pathlib keeps these functions for itself.
        accessor = getattr(sys.modules["pathlib"], "_NormalAccessor", None)
        for name, function in list(vars(accessor).items()) if accessor else ():
            if isinstance(function, types.BuiltinFunctionType):
                setattr(
                    accessor,
                    name,
                    staticmethod(
                        getattr(io if function.__module__.endswith("io") else os, function.__name__)
                    ),
                )

    def _readable(self, path: str) -> str:
        """An absolute path shows what the script has written there."""
        is_shadowed = path.startswith("/") and self._mirror.is_opened_up(path.rstrip("/").rpartition("/")[0])
        if not is_shadowed or self._mirror.holds(path):
            return path
        mirrored = self._mirror.of(path)
        return path if self._mirror.is_own_link(mirrored) else mirrored

    def _unlinked(self, path: str) -> str:
        """The mirror's own links to files pass for the files, so that `resolve` and archives see none."""
        entry = self._mirror.of(self._readable(path))
        real = self._mirror.original(entry)
        return (
            real
            if self._mirror.is_own_link(entry) and stat.S_ISREG(posix.lstat(real).st_mode)
            else self._readable(path)
        )

    def _walkable(self, path: str) -> str:
        """A walk does not follow links, so the subfolders of a folder that is listed are opened up."""
        folder = self._mirror.of(path)
        for name in posix.listdir(folder) if self._mirror.is_opened_up(folder) else ():
            entry = f"{folder}/{name}"
            if self._mirror.is_own_link(entry) and stat.S_ISDIR(
                posix.lstat(self._mirror.original(entry)).st_mode
            ):
                self._mirror.opened_up(entry)
        return self._readable(path)

    def _folder_or(self, for_files: Callable[[str], str]) -> Callable[[str], str]:
        return lambda path: self._mirror.opened_up(path) if Path(path).is_dir() else for_files(path)

    def _mapped(self, path: Any, mapping: Callable[[str], str]) -> Any:
        if not isinstance(path, (str, bytes, os.PathLike)):
            return path
        text = os.fsdecode(path)
        mapped = text if not text or self._mirror.is_foreign(text) else mapping(text)
        return path if mapped == text else os.fsencode(mapped) if isinstance(path, bytes) else mapped

    def _patch(self, owner: Any, names: str, *mappings: Callable[[str], str]) -> None:
        def redirected(original: Callable[..., Any]) -> Callable[..., Any]:
            @functools.wraps(original)
            def call(*arguments: Any, **options: Any) -> Any:
                if not any(key.endswith("dir_fd") and value is not None for key, value in options.items()):
                    count = min(len(mappings), len(arguments))
                    arguments = (*map(self._mapped, arguments[:count], mappings), *arguments[count:])
                return original(*arguments, **options)

            for supported in (os.supports_follow_symlinks, os.supports_fd, os.supports_dir_fd):
                supported.update([call] if original in supported else [])
            return call

        for name in names.split():
            if hasattr(owner, name):
                setattr(owner, name, redirected(getattr(owner, name)))

    def _for_opening(self, path: Any, *, writes: bool, keeps: bool) -> Any:
        return self._mapped(
            path, functools.partial(self._mirror.writable, keep_content=keeps) if writes else self._readable
        )

    def _patch_opening(self) -> None:
        plain_open = builtins.open

        @functools.wraps(plain_open)
        def redirected_open(file: Any, mode: str = "r", *arguments: Any, **options: Any) -> Any:
            file = self._for_opening(file, writes=bool(set(mode) & set("wax+")), keeps="w" not in mode)
            return plain_open(file, mode, *arguments, **options)

        def redirected_os_open(path: Any, flags: int, mode: int = 0o777, *, dir_fd: int | None = None) -> int:
            if dir_fd is None:
                path = self._for_opening(
                    path, writes=bool(flags & _WRITE_FLAGS), keeps=not flags & os.O_TRUNC
                )
            return posix.open(path, flags, mode, dir_fd=dir_fd)

        for owner, function in ((builtins, redirected_open), (io, redirected_open), (os, redirected_os_open)):
            vars(owner)["open"] = function
        # Modules such as tarfile and bz2 keep `open` under a name of their own; NumPy keeps it in a table.
        openers = getattr(sys.modules.get("numpy.lib._datasource"), "_file_openers", None)
        modules = (module for name, module in list(sys.modules.items()) if name != "_io")
        tables = [vars(module) for module in modules if type(module) is types.ModuleType]
        for table in (*tables, getattr(openers, "_file_openers", {})):
            table.update({key: redirected_open for key, value in table.items() if value is plain_open})

    def _patch_rmtree(self) -> None:
        plain_rmtree = shutil.rmtree

        @functools.wraps(plain_rmtree)
        def redirected_rmtree(path: Any, *arguments: Any, **options: Any) -> None:
            # Below an opened-up folder it meets links, which it removes without following.
            plain_rmtree(self._mapped(path, self._mirror.opened_up), *arguments, **options)

        vars(shutil)["rmtree"] = redirected_rmtree
