"""Shows on a terminal what a slow analysis is doing."""

import contextlib
import itertools
import os
import sys
import threading
import time
from collections.abc import Callable
from typing import Self

_SLOW_SECONDS = 2.0
_TICK_SECONDS = 0.2


class Activity:
    """One line on standard error, drawn while this is entered, once the run is slow.

    A thread draws it, since one pass may run for long without a word. That thread writes past the locks
    of `sys.stderr`, so the analysis may fork.
    """

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._due = clock() + _SLOW_SECONDS
        self._text = ""
        self._is_drawn = False
        self._lock = threading.Lock()
        self._has_ended = threading.Event()

    def __enter__(self) -> Self:
        if sys.stderr and sys.stderr.isatty():
            threading.Thread(target=self._draw_until_ended, daemon=True).start()
        return self

    def __exit__(self, *_exception: object) -> None:
        self._has_ended.set()
        self.clear()

    def show(self, text: str) -> None:
        """Sets what the line says from the next tick on."""
        self._text = text

    def clear(self) -> None:
        """Erases the line, and leaves the terminal alone until the next `show`."""
        with self._lock, contextlib.suppress(OSError):
            self._text = ""
            if self._is_drawn:
                self._draw("")

    def _draw_until_ended(self) -> None:
        spinner = itertools.cycle("|/-\\")
        with contextlib.suppress(OSError):  # the terminal is gone, or is Windows's NUL
            while not self._has_ended.wait(_TICK_SECONDS):
                with self._lock:
                    if self._text and self._clock() >= self._due:
                        self._draw(f"{next(spinner)} {self._text}")

    def _draw(self, line: str) -> None:
        descriptor = sys.stderr.fileno()
        width = (os.get_terminal_size(descriptor).columns or 80) - 1
        # Spaces erase on any terminal. The cursor goes back, so they also cover an echoed ^C.
        os.write(descriptor, f"\r{line[:width].ljust(width)}\r".encode("ascii", "replace"))
        self._is_drawn = bool(line)
