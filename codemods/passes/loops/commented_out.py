"""Grades a fix `review` if it puts back a call that is commented out, which its author may have chosen."""

import re
from dataclasses import replace

from codemods.findings import Fix, Grade
from codemods.operations import Insert
from codemods.queries import enclosing_loops, file_of, scope_of


def heeding_comments(fix: Fix, method: str) -> Fix:
    """The fix, for review if a call of the method is commented out in the loop or function that it edits."""
    call = re.compile(rf"#+\s*[\w.\[\]]+\.{method}\(")
    for node in (operation.node for operation in fix.operations if isinstance(operation, Insert)):
        around = [scope_of(node), *enclosing_loops(node)][-1]
        lines = range(getattr(around, "lineno", 0), getattr(around, "end_lineno", 0) + 1)
        if any(call.match(file_of(node).comments.get(line, "")) for line in lines):
            note = f"A call of `{method}` is commented out here; check that it was not meant to stay off."
            return replace(fix, grade=Grade.REVIEW, notes=[*fix.notes, note])
    return fix
