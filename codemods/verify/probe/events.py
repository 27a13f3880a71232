"""The trace of a run, as JSON lines that all its processes append to one file while the parent reads it."""

from __future__ import annotations

import contextlib
import json
import os
import sys
from pathlib import Path
from typing import Any, NoReturn


class Unsupported(BaseException):
    """A simulation or a stand-in cannot answer. Not an Exception, so that scripts do not swallow it."""


class Events:
    def __init__(self, path: Path, rank: int) -> None:
        self._file = os.open(path, os.O_WRONLY | os.O_APPEND)
        self.rank = rank
        self.gradients_are_scaled = False
        self.flaws: set[str] = set()
        self._scale: tuple[float | None, bool] = (None, False)

    def announce_scale(self, scale: float, *, by_apex: bool) -> None:
        """The loss of the next backward pass has been multiplied by this."""
        self._scale = (scale, by_apex)

    def take_scale(self) -> tuple[float | None, bool]:
        announced, self._scale = self._scale, (None, False)
        return announced

    def emit(self, kind: str, **fields: Any) -> None:
        event = {"kind": kind, "process": os.getpid(), "rank": self.rank, **fields}
        os.write(self._file, f"{json.dumps(event)}\n".encode())

    def flaw(self, name: str, site: Any = None) -> None:
        """Reports, once, a fault that only the running process can see."""
        if name not in self.flaws:
            self.flaws.add(name)
            self.emit("flaw", name=name, site=site)

    def finish(self, outcome: str, **fields: Any) -> NoReturn:
        """Ends the whole run at once: an exception could be swallowed by the script's own `except`."""
        flush_output()
        self.emit("end", outcome=outcome, **fields)
        os._exit(1)


def flush_output() -> None:
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(Exception):
            stream.flush()
