"""Findings and their fixes: plain data."""

import ast
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import Enum, StrEnum, auto
from pathlib import Path
from typing import Any

from codemods.operations import Operation
from codemods.source import cells
from codemods.source.file import SourceFile, file_of
from codemods.source.notebook import is_notebook


class CannotFix(Exception):
    """A precondition of a fix cannot be shown. The message says which, to the code's owner."""


class Grade(StrEnum):
    """Whether a fix has one evident form, or involves a judgement about what the author meant."""

    CERTAIN = "certain"
    REVIEW = "review"


class Promise(Enum):
    """What a run should show once a fix is made, where the run alone cannot tell that it was meant."""

    SCHEDULE = auto()
    STEP_PER_BATCH = auto()
    STEP_PER_UPDATE = auto()
    STEP_PER_EPOCH = auto()
    TRAINING = auto()
    """Other weights learn, or they learn from other gradients."""
    RESUME = auto()
    MIXED_PRECISION = auto()
    FLOAT32 = auto()


@dataclass(frozen=True)
class Fix:
    """The operations that repair one finding, with a title and notes for the user."""

    title: str
    operations: Sequence[Operation]
    grade: Grade = Grade.CERTAIN
    notes: Sequence[str] = ()
    promises: Sequence[Promise] = ()
    sequel: "Callable[[Any], Fix] | None" = None
    """Plans more of the same fix, given the `Program` as the operations leave it. Both land or neither."""


@dataclass(frozen=True, order=True)
class Location:
    """A range in a file. Lines and columns count from 1, in code points; the end column is exclusive."""

    path: Path
    line: int
    column: int
    end_line: int
    end_column: int
    source_line: str
    cell: int | None = None
    """In a notebook: from 1, counting every kind of cell. The lines then count through all its code."""
    cell_start: int = 0

    @property
    def lines_in_cell(self) -> tuple[int, int]:
        """The first and last line as people count them: within the cell, or else within the file."""
        return self.line - self.cell_start, self.end_line - self.cell_start

    @property
    def label(self) -> str:
        """`file.py:line`, or `file.ipynb:cell 3:line`."""
        cell = f"cell {self.cell}:" if self.cell else ""
        return f"{display_path(self.path)}:{cell}{self.lines_in_cell[0]}"

    @staticmethod
    def of(node: Any) -> "Location":
        file = file_of(node)
        column = file.column(node.lineno, node.col_offset) + 1
        end_column = file.column(node.end_lineno, node.end_col_offset) + 1
        return Location.in_file(file, node.lineno, column, node.end_lineno, end_column)

    @staticmethod
    def in_file(file: SourceFile, line: int, column: int, end_line: int, end_column: int) -> "Location":
        text = file.lines[line - 1].rstrip("\r\n")
        cell, start = cells.cell_at(file.lines, line) if is_notebook(file.path) else (None, 0)
        shown = cells.unmasked(text) if cell else text
        return Location(file.path, line, column, end_line, end_column, shown, cell, start)


@dataclass(frozen=True)
class Finding:
    """A fault at one place, with either a fix or the reason for having none."""

    pass_name: str
    location: Location
    message: str
    fix: Fix | None = None
    reason: str | None = None
    related: tuple["Finding", ...] = ()
    """The other sites of the same fix. They are listed too if it is withheld."""

    @staticmethod
    def planned(pass_name: str, node: ast.AST, message: str, plan: Callable[[], Fix]) -> "Finding":
        """A finding with the fix that `plan` returns, or with the reason if it raises CannotFix."""
        try:
            return Finding(pass_name, Location.of(node), message, fix=plan())
        except CannotFix as refusal:
            return Finding(pass_name, Location.of(node), message, reason=str(refusal))

    def withheld(self, reason: str) -> "Finding":
        """The same finding without its fix, for this reason."""
        return replace(self, fix=None, reason=reason)


@dataclass(frozen=True, order=True)
class Notice:
    """A warning about a place that is no fault of the program, and leaves the exit status alone."""

    location: Location
    kind: str
    message: str


def display_path(path: Path) -> str:
    """The path as it is shown: relative to the working directory, with forward slashes."""
    try:
        return Path(os.path.relpath(path, Path.cwd().resolve())).as_posix()
    except ValueError:  # another drive
        return path.as_posix()


def place(node: Any) -> str:
    """The node's `file.py:line`, for use in messages."""
    return Location.of(node).label if hasattr(node, "lineno") else f"{display_path(file_of(node).path)}:1"
