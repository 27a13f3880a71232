"""Printing, and the exit statuses."""

import io
import os
import shutil
import sys
from collections.abc import Iterable
from typing import BinaryIO, NoReturn, TextIO

import click

from codemods.engine.planning import Plan
from codemods.report.text import printable
from codemods.settings import Settings

CLEAN, PROBLEMS, FAILED, INCONCLUSIVE, INTERRUPTED = 0, 1, 2, 3, 130
_DIFF_COLOURS = {b"+": b"\x1b[32m", b"-": b"\x1b[31m", b"@": b"\x1b[36m"}


def _wants_colour(stream: TextIO) -> bool:
    return stream.isatty() and not os.environ.get("NO_COLOR")


def standard_input() -> BinaryIO:
    """Standard input as bytes; empty if it is closed, as it is under some schedulers."""
    return sys.stdin.buffer if sys.stdin else io.BytesIO()


def print_lines(lines: Iterable[str], *, to_stderr: bool = False) -> None:
    click.echo("\n".join(lines), err=to_stderr, color=_wants_colour(sys.stderr if to_stderr else sys.stdout))


def width_of(*, stderr: bool = False) -> int | None:
    """The terminal's width, or None if the stream is no terminal."""
    stream = sys.stderr if stderr else sys.stdout
    return (os.get_terminal_size(stream.fileno()).columns or 80) if stream.isatty() else None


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
    click.echo(b"".join(lines), nl=False)


class Progress:
    """One line on standard error that is rewritten on a terminal; elsewhere, a line per stage."""

    def __init__(self) -> None:
        self._stage = ""

    def show(self, stage: str, detail: str) -> None:
        if sys.stderr.isatty():
            line = f"{stage}: {detail}"[: shutil.get_terminal_size().columns - 1]
            click.echo(f"\r{line}\x1b[K", err=True, nl=False)
        elif stage != self._stage:
            click.echo(stage, err=True)
        self._stage = stage

    def clear(self) -> None:
        if self._stage and sys.stderr.isatty():
            click.echo("\r\x1b[K", err=True, nl=False)
