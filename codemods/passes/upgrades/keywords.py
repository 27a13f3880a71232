"""Takes a removed keyword out of the call or the dict that gives it."""

import ast

from codemods.findings import CannotFix, place
from codemods.fixes.dict_edits import drop_entries
from codemods.operations import Operation
from codemods.queries import Entry, calls_in, code_of, is_pure, last_name, parent
from codemods.training.catalogue import names

# Besides the pure ones, these only build a path or ask which process this is.
_WITHOUT_EFFECT = names("join str Path format strftime now get_rank is_main_process")


def require_no_effect(value: ast.expr) -> None:
    """Raises CannotFix if it may matter that the value is not computed."""
    calls = (call for call in calls_in(value) if last_name(call) not in _WITHOUT_EFFECT)
    if any(isinstance(part, ast.NamedExpr) for part in ast.walk(value)) or not all(map(is_pure, calls)):
        raise CannotFix(f"`{code_of(value)}` may have an effect of its own; run it ahead of the call")


def drop_entry(entry: Entry) -> Operation:
    """The edit that leaves the entry out. The caller sees to it that nothing else reads its dict."""
    holder = parent(entry.key)
    if not isinstance(holder, ast.Dict | ast.Call):
        raise CannotFix(f"{place(entry.key)} sets it apart from the rest; remove it, and what only serves it")
    require_no_effect(entry.value)
    return drop_entries(holder, [entry.name])
