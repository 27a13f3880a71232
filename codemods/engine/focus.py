"""Keeps a pass to the subjects in some files; the rest of a large project would take seconds."""

import ast
import dataclasses
from collections.abc import Callable, Iterator
from pathlib import Path

from codemods.analysis.program import Program
from codemods.api import Pass
from codemods.source.file import SourceFile, file_of


def focused(rule: Pass, is_in_focus: Callable[[Program, Path], bool]) -> Pass:
    """The pass, limited to the subjects in files that are in focus, and those whose files are unknown."""

    def subjects(program: Program) -> Iterator[object]:
        for subject in rule.subjects(program):
            paths = paths_in(subject)
            if not paths or any(is_in_focus(program, path) for path in paths):
                yield subject

    return dataclasses.replace(rule, subjects=subjects)


def paths_in(subject: object) -> set[Path]:
    """The files of all nodes in a subject."""
    if isinstance(subject, SourceFile):
        return {subject.path}
    if isinstance(subject, ast.AST):
        return {file_of(subject).path}
    if dataclasses.is_dataclass(subject):
        subject = [getattr(subject, field.name) for field in dataclasses.fields(subject)]
    parts = subject if isinstance(subject, list | tuple) else ()
    return {path for part in parts for path in paths_in(part)}
