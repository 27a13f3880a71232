"""`# codemod: ignore[pass-name]` and `# codemod: skip-file`."""

import re

from codemods.analysis.local.syntax import cached
from codemods.source.file import SourceFile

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
    for number in _statement_lines(file).get(line, [line]):
        found = _IGNORE.search(file.comments.get(number, ""))
        if found and (found[1] is None or pass_name in re.split(r"[\s,]+", found[1])):
            return True
    return False


@cached
def _statement_lines(file: SourceFile) -> dict[int, range]:
    found: dict[int, range] = {}
    for statement in sorted(file.statements, key=lambda statement: (statement.lineno, statement.col_offset)):
        body = getattr(statement, "body", None)
        lines = range(statement.lineno, body[0].lineno if body else (statement.end_lineno or 0) + 1)
        found.update((line, lines) for line in lines if line not in found)
    return found
