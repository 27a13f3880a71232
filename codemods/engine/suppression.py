"""`# codemod: ignore[pass-name]` and `# codemod: skip-file`."""

import re
from collections.abc import Sequence

from codemods.analysis.local.syntax import cached
from codemods.source.discovery import Project
from codemods.source.file import SourceFile
from codemods.source.searching import find

_IGNORE = re.compile(r"#\s*codemod:\s*ignore\b(?:\s*\[([^\]]*)\])?")
_SKIP_FILE = re.compile(r"#\s*codemod:\s*skip-file\b")


@cached
def is_skipped(file: SourceFile) -> bool:
    """Whether the file has a `skip-file` comment."""
    return b"codemod:" in file.data and any(map(_SKIP_FILE.search, file.comments.values()))


def asks_to_be_skipped(data: bytes) -> bool:
    """As `is_skipped`, for a file that cannot be parsed, where a string may pass for a comment."""
    return _SKIP_FILE.search(data.decode(errors="replace")) is not None


def is_ignored(file: SourceFile, line: int, pass_name: str) -> bool:
    """Whether an `ignore` comment for the pass is on the statement or header that has this line."""
    if b"codemod:" not in file.data:
        return False
    named = (ignored_passes(file.comments.get(number, "")) for number in lines_with(file, line))
    return any(names is None or pass_name in names for names in named)


def ignored_passes(comment: str) -> list[str] | None:
    """The names in the comment's `ignore[...]`; None if it ignores every pass."""
    found = _IGNORE.search(comment)
    return [] if found is None else None if found[1] is None else re.findall(r"[^\s,]+", found[1])


def lines_with(file: SourceFile, line: int) -> Sequence[int]:
    """The lines of the statement or header that has this line."""
    return _statement_lines(file).get(line, [line])


def files_with_markers(project: Project) -> list[SourceFile]:
    """The files that are reported on and may have a suppression. No other is parsed."""
    contents = project.snapshot.contents
    marked = (path for path in project.selected | project.writable if find(contents[path], b"codemod:") >= 0)
    return list(filter(None, map(project.snapshot.file, filter(project.reports_on, marked))))


@cached
def _statement_lines(file: SourceFile) -> dict[int, range]:
    found: dict[int, range] = {}
    for statement in sorted(file.statements, key=lambda statement: (statement.lineno, statement.col_offset)):
        body = getattr(statement, "body", None)
        lines = range(statement.lineno, body[0].lineno if body else (statement.end_lineno or 0) + 1)
        found.update((line, lines) for line in lines if line not in found)
    return found
