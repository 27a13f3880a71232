"""Converts the code that saves, loads or looks at amp's loss scale."""

import ast
import re
from collections.abc import Callable

from codemods.findings import CannotFix, place
from codemods.fixes.names import quoted
from codemods.operations import Replace, Wrap
from codemods.passes.apex.apex_amp.draft import Draft
from codemods.passes.apex.apex_amp.groups import (
    LOAD_STATE_DICT,
    LOSS_SCALERS,
    STATE_DICT,
    Group,
    scale_read_by,
)
from codemods.queries import Program, argument, code_of, flow_from, is_pure, operand, parent, statement_of

_LOAD_NOTE = "Checkpoints written with apex still load; their loss scale is skipped and settles anew."
_APEX_KEY = re.compile(r"\bloss_scaler(\d|%|\{)")


def convert_state(draft: Draft, group: Group, scaler_at: Callable[[ast.AST], str]) -> None:
    """Converts `amp.state_dict`, `amp.load_state_dict` and reads of the current scale."""
    reads = list(filter(None, map(scale_read_by, (*group.nodes(LOSS_SCALERS), *group.calls(STATE_DICT)))))
    for read in reads:
        draft.add(Replace(read, f"{scaler_at(read)}.get_scale()"))
    for call in group.calls(STATE_DICT):
        if not scale_read_by(call):
            _check_is_not_looked_into(draft.program, group, call, reads)
            draft.add(Replace(call.func, f"{scaler_at(call)}.state_dict"))
    for call in group.calls(LOAD_STATE_DICT):
        state, statement = argument(call, 0, "state_dict"), statement_of(call)
        if state is None or not is_pure(state) or parent(call) is not statement:
            raise CannotFix(f"the state loaded at {place(call)} needs a check of its format; name it first")
        draft.add(Replace(call.func, f"{scaler_at(call)}.load_state_dict"))
        # apex's own format has no such key, and a disabled scaler saves an empty dict.
        draft.add(Wrap(statement, statement, f"if {quoted('scale', call)} in {operand(state)}:"))
        draft.notes.append(_LOAD_NOTE)


def _check_is_not_looked_into(program: Program, group: Group, call: ast.Call, reads: list[ast.expr]) -> None:
    items = (node for file in group.files for node in file.nodes(ast.Subscript))
    keys = [item for item in items if _APEX_KEY.search(code_of(item.slice)) and parent(item) not in reads]
    uses = (call, *flow_from(program, call).found)
    for node in (*keys, *(use for use in uses if isinstance(parent(use), ast.Subscript | ast.Attribute))):
        raise CannotFix(
            f"the code at {place(node)} relies on the layout of amp's state, and GradScaler's differs; "
            "remove it, and use `scaler.get_scale()` afterwards"
        )
