"""Points out the comments that go on describing apex. Rewording them is for their author."""

import ast
import re
from collections.abc import Iterable

from codemods.findings import display_path
from codemods.operations import Delete, Operation, Unwrap
from codemods.passes.apex.apex_amp.backwards import ABOUT_APEX
from codemods.passes.apex.availability import guard_of
from codemods.passes.apex.uses import apex_imports
from codemods.queries import Program, SourceFile, file_of, statement_of

_MOST_PLACES = 5


def stale_comment_notes(program: Program, files: Iterable[SourceFile], edits: list[Operation]) -> list[str]:
    places = []
    for file in sorted(files, key=lambda file: file.path):
        gone: set[int] = set()
        for alias in apex_imports(program, file):
            gone |= _lines(guard_of(alias) or statement_of(alias))
        for edit in edits:
            if isinstance(edit, Delete | Unwrap) and file_of(edit.node) is file:
                gone |= _lines(edit.node)
        stale = (line for line, text in file.comments.items() if _speaks_of_apex(text))
        places += [f"{display_path(file.path)}:{line}" for line in stale if line not in gone]
    listed = ", ".join(places[:_MOST_PLACES]) + (" and more" if len(places) > _MOST_PLACES else "")
    return [f"Comments still speak of apex, at {listed}."] if places else []


def _speaks_of_apex(comment: str) -> bool:
    return bool(re.search(ABOUT_APEX, comment)) and not re.search(r"codemod:|torch\.(cuda\.)?amp", comment)


def _lines(statement: ast.stmt) -> set[int]:
    return set(range(statement.lineno, (statement.end_lineno or statement.lineno) + 1))
