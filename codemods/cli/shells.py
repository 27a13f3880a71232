"""Arguments as the user's shell passes them, and as it must be given them."""

import glob
import os
import re
import shlex
from collections.abc import Iterable
from typing import Any

import click

from codemods.source.ignoring import with_slashes

_PLAIN_ON_WINDOWS = re.compile(r"[\w./:-]+")


class Paths(click.Argument):
    """The files of one run. Shells on Windows leave `*` and `~` for the program to expand."""

    def type_cast_value(self, ctx: click.Context, value: Any) -> Any:
        if os.name != "nt" or not isinstance(value, tuple):
            return super().type_cast_value(ctx, value)
        paths = super().type_cast_value(ctx, tuple(name for word in value for name in _expanded(word)))
        if len({path.resolve().drive.lower() for path in paths}) > 1:
            raise click.UsageError("the paths are on different drives; give those of one drive at a time")
        return paths


def _expanded(word: str) -> list[str]:
    if os.path.lexists(word):
        return [word]
    return sorted(glob.glob(os.path.expanduser(word), recursive=True)) or [word]  # noqa: PTH111, PTH207


def quoted(words: Iterable[str]) -> str:
    """The words as they are typed. Of the shells on Windows, `cmd` knows only double quotes."""
    if os.name != "nt":
        return shlex.join(words)
    return " ".join(w if _PLAIN_ON_WINDOWS.fullmatch(w) else f'"{w}"' for w in map(with_slashes, words))
