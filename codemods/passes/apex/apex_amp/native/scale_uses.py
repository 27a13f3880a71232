"""Where the native path's loss scale is used. A threshold that is multiplied by it belongs to that path."""

import ast
from collections.abc import Collection, Iterable, Iterator

from codemods.findings import CannotFix, place
from codemods.passes.apex.apex_amp.native.switches import Switches
from codemods.passes.apex.apex_amp.native.syntax import terms_of
from codemods.queries import (
    Program,
    SourceFile,
    call_taking,
    dotted,
    executed,
    flow_from,
    is_load,
    last_name,
    nodes_in,
    parent,
    position,
    reachable,
    reaching,
    receiver,
    scope_of,
    unknown_calls_given,
    variables_in,
)

_ARITHMETIC = ("float", "int", "max", "min", "tensor")


class ScaleUses:
    """The uses of `get_scale()` in these files and of what is computed from it, in any file."""

    def __init__(self, program: Program, files: Iterable[SourceFile]) -> None:
        reads: list[ast.AST] = [call for call in nodes_in(files, ast.Call) if receiver(call, "get_scale")]
        values = list(reachable(reads, lambda value: _computed_from(flow_from(program, value).found)))
        self.found = {use for value in values for use in flow_from(program, value).ends}
        # A branch that merely hands one on, as in `limit = scaled`, is no end of its flow.
        for binder in (binder for value in values for binder in flow_from(program, value).bindings):
            named = (node for node in variables_in(scope_of(binder)) if is_load(node))
            self.found.update(n for n in named if binder in reaching(n, dotted(n) or "").binders)
        lost = (n for v in values for n in (*flow_from(program, v).escapes, *unknown_calls_given(program, v)))
        self._lost = sorted(lost, key=position)

    def check_other_tests(
        self, switches: Switches, files: Iterable[SourceFile], settled: Collection[ast.expr]
    ) -> None:
        """Raises CannotFix if the scale is lost sight of, and a switch that stays picks some value."""
        for choice in nodes_in(files, ast.If, ast.IfExp) if self._lost else ():
            terms = (term for term in terms_of(choice.test) if term not in settled)
            if _picks_a_value(choice) and any(switches.settle(term) is not None for term in terms):
                raise CannotFix(
                    f"the loss scale goes out of sight at {place(self._lost[0])}, and the branch at "
                    f"{place(choice)} may use it; call `get_scale()` there if it does"
                )


def _computed_from(uses: Iterable[ast.expr]) -> Iterator[ast.AST]:
    for use in uses:
        above, call = parent(use), call_taking(use)
        if isinstance(above, ast.BinOp):
            yield above
        elif isinstance(above, ast.AugAssign):
            yield above.target
        elif call and last_name(call) in _ARITHMETIC:
            yield call


def _picks_a_value(choice: ast.If | ast.IfExp) -> bool:
    if isinstance(choice, ast.IfExp):
        values: list[ast.expr | None] = [choice.body, choice.orelse]
    else:
        values = [n.value for n in executed(choice) if isinstance(n, ast.Assign | ast.AugAssign | ast.Return)]
    return not all(isinstance(value, ast.Constant | None) for value in values)
