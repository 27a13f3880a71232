"""Printing, and the exit statuses."""

import errno
import io
import os
import sys
from collections.abc import Iterable
from typing import Any, BinaryIO, NoReturn, TextIO

import click

from codemods.engine.plan import Plan
from codemods.report.text import printable
from codemods.settings import Settings

CLEAN, PROBLEMS, FAILED, INCONCLUSIVE, INTERRUPTED = 0, 1, 2, 3, 130
_VIRTUAL_TERMINAL_PROCESSING = 4
_DIFF_COLOURS = {b"+": b"\x1b[32m", b"-": b"\x1b[31m", b"@": b"\x1b[36m"}


def _columns(stream: TextIO | None) -> int | None:
    """The terminal's width, or None for any other stream. NUL on Windows only claims to be a terminal."""
    try:
        return (os.get_terminal_size(stream.fileno()).columns or 80) if stream and stream.isatty() else None
    except OSError:
        return None


def _takes_escapes(stream: TextIO) -> bool:
    """Whether the stream is a terminal that obeys escape sequences. A Windows console has to be asked to."""
    if _columns(stream) is None:
        return False
    if sys.platform == "win32":
        import ctypes
        import msvcrt

        system, mode = ctypes.windll.kernel32, ctypes.c_ulong()
        console = ctypes.c_void_p(msvcrt.get_osfhandle(stream.fileno()))
        system.GetConsoleMode(console, ctypes.byref(mode))
        return bool(system.SetConsoleMode(console, mode.value | _VIRTUAL_TERMINAL_PROCESSING))
    return True


def _wants_colour(stream: TextIO) -> bool:
    return not os.environ.get("NO_COLOR") and _takes_escapes(stream)


def _echo(message: str | bytes, **options: Any) -> None:
    try:
        click.echo(message, **options)
    except OSError as error:
        if os.name == "nt" and error.errno == errno.EINVAL:  # how Windows says that the reader has left
            raise BrokenPipeError(errno.EPIPE, os.strerror(errno.EPIPE)) from error
        raise


def standard_input() -> BinaryIO:
    """Standard input as bytes; empty if it is closed, as it is under some schedulers."""
    return sys.stdin.buffer if sys.stdin else io.BytesIO()


def print_lines(lines: Iterable[str], *, to_stderr: bool = False) -> None:
    _echo("\n".join(lines), err=to_stderr, color=_wants_colour(sys.stderr if to_stderr else sys.stdout))


def print_bytes(data: bytes) -> None:
    """Writes to standard output, whatever its encoding and line ending."""
    _echo(data, nl=False)


def width_of(*, stderr: bool = False) -> int | None:
    """The terminal's width, or None if the stream is no terminal."""
    return _columns(sys.stderr if stderr else sys.stdout)


def print_warning(message: str) -> None:
    print_lines([f"{click.style('warning:', fg='yellow', bold=True)} {printable(message)}"], to_stderr=True)


def print_error(message: str) -> None:
    print_lines([f"{click.style('error:', fg='red', bold=True)} {printable(message)}"], to_stderr=True)


def fail(message: str) -> NoReturn:
    print_error(message)
    sys.exit(FAILED)


def exit_after(plan: Plan, settings: Settings, status: int) -> NoReturn:
    """Prints the plan's errors, and exits with the status that they and `--exit-zero` leave."""
    for error in plan.errors:
        print_error(error)
    sys.exit(FAILED if plan.errors else CLEAN if status == PROBLEMS and settings.exit_zero else status)


def print_patch(lines: Iterable[bytes]) -> None:
    if _wants_colour(sys.stdout):
        lines = (_DIFF_COLOURS.get(line[:1], b"") + line.removesuffix(b"\n") + b"\x1b[0m\n" for line in lines)
    print_bytes(b"".join(lines))


class Progress:
    """One line on standard error that is rewritten on a terminal; elsewhere, a line per stage."""

    def __init__(self) -> None:
        self._stage = ""

    def show(self, stage: str, detail: str) -> None:
        if width := _columns(sys.stderr):
            line = f"{stage}: {detail}"[: width - 1]
            click.echo(f"\r{line}\x1b[K", err=True, nl=False)
        elif stage != self._stage:
            click.echo(stage, err=True)
        self._stage = stage

    def clear(self) -> None:
        if self._stage and _columns(sys.stderr):
            click.echo("\r\x1b[K", err=True, nl=False)
