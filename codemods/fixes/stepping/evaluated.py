"""Finds `eval` and `exec` calls that may make a step, from text that no search for the step can read."""

import ast
import re
from collections.abc import Collection, Iterator
from functools import partial

from codemods.findings import CannotFix, place
from codemods.queries import (
    Comprehension,
    Hook,
    Program,
    attribute_on,
    backward_slice,
    call_of,
    calls_named,
    computes_a_result,
    dotted,
    hooks_leading_to,
    hooks_run_by,
    last_name,
    local_uses,
    owner_of,
    parent,
    remembered,
)

_RUNNERS = ("eval", "exec")
_RUNS_TEXT = re.compile(rb"(?<![\w.])(eval|exec)\s*\(")
_STEP = re.compile(r"(^|\.)step\b")


def require_no_evaluated_step(program: Program, code: Collection[ast.AST]) -> None:
    """Raises CannotFix if the code may run a step through `eval` or `exec`."""
    for call in _evaluated_steps(program, code):
        raise CannotFix(
            f"the code that `{last_name(call)}` runs at {place(call)} may step it; call `step` directly"
        )


def _evaluated_steps(program: Program, code: Collection[ast.AST]) -> Iterator[ast.Call]:
    """Those that the code may run, directly or through a hook."""
    calls = [node for part in code for node in program.calls.all_run_by(part) if isinstance(node, ast.Call)]
    hooks = partial(_evaluating_hooks, program)
    yield from (call for call in calls if _may_step(program, call))
    for call in calls:
        for hook in hooks_run_by(program, call, hooks, by_signature=not computes_a_result(call)):
            yield from (site for site in _sites(program) if hook in hooks_leading_to(program, [site]))


def _evaluating_hooks(program: Program) -> list[Hook]:
    return hooks_leading_to(program, _sites(program))


@remembered
def _sites(program: Program) -> list[ast.Call]:
    snapshot = program.snapshot
    paths = (path for path in snapshot.mentioning("eval(", "exec(") if snapshot.matches(path, _RUNS_TEXT))
    files = filter(None, map(snapshot.file, paths))
    calls = (call for file in files for name in _RUNNERS for call in calls_named(file, name))
    return [call for call in calls if _may_step(program, call)]


def _may_step(program: Program, call: ast.Call) -> bool:
    if dotted(call.func) not in _RUNNERS or not call.args or owner_of(last_name(call), call):
        return False
    origins = program.values.origins(call.args[0])
    sources = (*origins, *backward_slice(program, call.args[0]))
    pieces = (node.value for node in sources if isinstance(node, ast.Constant))
    if any(isinstance(piece, str) and _STEP.search(piece) for piece in pieces):
        return True
    is_written_out = bool(origins) and all(isinstance(origin, ast.Constant) for origin in origins)
    return not is_written_out and any(map(_is_run_for_effect, local_uses(call) or [call]))


def _is_run_for_effect(result: ast.expr) -> bool:
    """Whether nothing is computed from it. A step returns None, unlike a model or a loss chosen by name."""
    method = attribute_on(result)
    call = call_of(result)
    above = parent(call or result)
    is_dropped = isinstance(parent(above) if isinstance(above, Comprehension) else above, ast.Expr)
    is_handed_back = isinstance(above, ast.Return | ast.Lambda) and not (call and computes_a_result(call))
    return is_dropped or is_handed_back or last_name(method) == "step"
