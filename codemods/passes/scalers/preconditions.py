"""The precondition that the repairs of a scaler's calls share: no unknown code makes such calls too."""

import ast

from codemods.findings import CannotFix, place
from codemods.queries import Program, Test, may_get_at
from codemods.training.scalers.calls import Scaler


def require_no_hidden_call(
    program: Program, scaler: Scaler, start: ast.AST, until: Test, method: str
) -> None:
    """Nothing, or raises CannotFix if unknown code that runs after `start` can get at the scaler."""

    def is_hidden(node: ast.AST) -> bool:
        return isinstance(node, ast.Call) and may_get_at(program, node, scaler.creation)

    for visit in scaler.runs_after(start, wanted=is_hidden, until=until):
        raise CannotFix(
            f"{place(visit.node)} runs code that cannot be seen, which may call the scaler's `{method}` too"
        )
