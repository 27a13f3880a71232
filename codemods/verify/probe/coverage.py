"""Reports which of the changed files and lines a process gets to."""

from __future__ import annotations

import dis
import os
import sys
import threading
from pathlib import PurePath
from types import CodeType, FrameType
from typing import Any

from .events import Events
from .mirror import Mirror


def watch_files(events: Events, mirror: Mirror, changed: list[str]) -> None:
    """Reports each file when it is run, or if it holds settings, when it is opened."""
    pending = {mirror.of(path) for path in changed}
    settings = tuple(PurePath(path).name for path in changed if not path.endswith((".py", ".ipynb")))

    def on_audit(event: str, arguments: tuple[Any, ...]) -> None:
        name = None
        if event == "exec":
            name = getattr(arguments[0], "co_filename", None)
        elif event == "open" and isinstance(arguments[0], (str, PurePath)):
            name = mirror.of(given) if (given := os.fspath(arguments[0])).endswith(settings) else None
        if name is not None and name in pending:
            pending.discard(name)
            events.emit("ran", path=mirror.original(name))

    sys.addaudithook(on_audit)


class LineWatcher:
    """Reports each line of the functions that hold a watched range, until all the ranges have run."""

    def __init__(self, events: Events, mirror: Mirror, watched: dict[str, list[list[int]]]) -> None:
        self._events = events
        self._mirror = mirror
        self._watched = {mirror.of(path): [range(*span) for span in spans] for path, spans in watched.items()}
        self._pending = {(name, span) for name, spans in self._watched.items() for span in spans}
        self._holds_any: dict[tuple[str, CodeType], bool] = {}
        self._seen: set[tuple[str, int]] = set()

    def install(self) -> None:
        if self._pending:
            threading.settrace(self._on_call)
            sys.settrace(self._on_call)

    def _on_call(self, frame: FrameType, _event: str, _argument: Any) -> Any:
        code = frame.f_code
        if code.co_filename not in self._watched:
            return None
        if (key := (code.co_filename, code)) not in self._holds_any:
            lines = {line for _, line in dis.findlinestarts(code)}
            self._holds_any[key] = not all(map(lines.isdisjoint, self._watched[code.co_filename]))
        return self._on_line if self._holds_any[key] else None

    def _on_line(self, frame: FrameType, event: str, _argument: Any) -> Any:
        if event == "line" and (site := (frame.f_code.co_filename, frame.f_lineno)) not in self._seen:
            self._seen.add(site)
            name, line = site
            self._events.emit("line", site=[self._mirror.original(name), line])
            self._pending -= {(name, span) for span in self._watched[name] if line in span}
            if not self._pending:
                sys.settrace(None)
        return self._on_line
