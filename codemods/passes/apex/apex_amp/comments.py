"""Points out the comments that go on describing apex. Rewording them is for their author."""

import re
from collections.abc import Iterable

from codemods.findings import display_path
from codemods.operations import Delete, Unwrap
from codemods.passes.apex.apex_amp.backwards import ABOUT_APEX, lines_of
from codemods.passes.apex.apex_amp.draft import Draft
from codemods.passes.apex.availability import enclosing_try
from codemods.passes.apex.uses import apex_imports
from codemods.queries import SourceFile, file_of, statement_of

_MOST_PLACES = 5


def stale_comment_notes(draft: Draft, files: Iterable[SourceFile]) -> list[str]:
    """A note that lists the comments about apex outside the code that the fix removes, if there are any."""
    places = []
    edited = [edit.node for edit in draft.operations if isinstance(edit, Delete | Unwrap)]
    for file in sorted(files, key=lambda file: file.path):
        imports = (enclosing_try(alias) or statement_of(alias) for alias in apex_imports(draft.program, file))
        gone = {line for node in (*imports, *edited) if file_of(node) is file for line in lines_of(node)}
        stale = (line for line, text in file.comments.items() if _speaks_of_apex(text) and line not in gone)
        places += [f"{display_path(file.path)}:{line}" for line in stale]
    listed = ", ".join(places[:_MOST_PLACES]) + (" and more" if len(places) > _MOST_PLACES else "")
    return [f"Comments still speak of apex, at {listed}."] if places else []


def _speaks_of_apex(comment: str) -> bool:
    return bool(re.search(ABOUT_APEX, comment)) and not re.search(r"codemod:|torch\.(cuda\.)?amp", comment)
