"""Keeps a step from overwriting, or being mixed with, a rate that other code sets."""

import ast
from collections.abc import Callable, Sequence

from codemods.findings import CannotFix, place
from codemods.fixes.stepping.step import Step
from codemods.queries import (
    Condition,
    Function,
    Program,
    call_taking,
    calls_in,
    conditions_of,
    dotted,
    flow_from,
    known_at,
    position,
    scope_of,
    sole_target,
    statement_of,
)
from codemods.training import catalogue
from codemods.training.loops.levels import Nesting
from codemods.training.roles import Treatment, optimizers_of, scheduler_kind, treatment, update_by, uses_of
from codemods.training.schedules.formulas import formulas_of, parts_of
from codemods.training.schedules.rates import handovers, rate_writes

# These multiply the rate that they find. The others compute it afresh, whatever was set in between.
_RELATIVE = ("StepLR", "ExponentialLR", "MultiplicativeLR")
_SHARED = "Other code sets this optimizer's learning rate too; check that both should."


def weigh_rivals(
    program: Program, schedulers: Sequence[ast.Call], found: Sequence[Nesting], step: Step, *, is_strict: bool
) -> None:
    """`is_strict` where the step will run more often than any that the author wrote."""
    try:
        is_shared = _shares_rate(program, schedulers, [nesting.levels[-1].loop for nesting in found])
    except CannotFix:
        if is_strict:
            raise
        is_shared = True
    if is_shared:
        step.doubts.append(_SHARED)


def _shares_rate(program: Program, schedulers: Sequence[ast.Call], loops: Sequence[ast.AST]) -> bool:
    def is_in_training(node: ast.AST) -> bool:
        return any(program.calls.reaches(loop, node) for loop in loops)

    kinds = [scheduler_kind(program, call) or "" for call in schedulers]
    is_relative = all(kind in catalogue.PLATEAU_SCHEDULERS or kind.endswith(_RELATIVE) for kind in kinds)
    is_shared = False
    for write in rate_writes(program, schedulers, loops):
        if is_in_training(write) or not _is_before(program, write, schedulers[0], set()):
            is_once = not is_in_training(write) and _is_before(program, write, loops[0], set())
            if not is_relative or not (is_once or _is_warm_up(program, write, set())):
                raise CannotFix(f"the rate is set by hand at {place(write)}, and a step would change that")
            is_shared = True
    optimizers = optimizers_of(program, schedulers)
    for call in handovers(program, optimizers):
        if is_in_training(call) or any(map(is_in_training, flow_from(program, call).found)):
            raise CannotFix(
                f"the optimizer is given to code out of sight at {place(call)}, which may set its rate"
            )
    own = {part for call in schedulers for part in parts_of(program, call)}
    for other in filter(None, map(call_taking, uses_of(program, optimizers))):
        if other in own or not scheduler_kind(program, other):
            continue
        is_shared = True
        if all(_are_apart(other, call) for call in schedulers):
            continue
        flow = flow_from(program, other)
        is_idle = not flow.gaps and not any(_may_step(program, use) for use in flow.found)
        if (
            is_idle
            and scope_of(other) is scope_of(schedulers[0])
            and _is_before(program, other, loops[0], set())
        ):
            if not _is_replaced(flow.bindings, schedulers[0]):
                raise CannotFix(f"the scheduler at {place(other)} is not stepped either; choose one of them")
        active = [use for use in flow.found if is_in_training(use) and _may_step(program, use)]
        if all(_has_open_warm_up(program, call) for call in schedulers):
            active = [use for use in active if not _is_warm_up(program, use, set(), is_over=True)]
        if (flow.gaps and scope_of(other) is scope_of(schedulers[0])) or not all(
            is_relative and _is_warm_up(program, use, set()) for use in active
        ):
            raise CannotFix(f"the scheduler at {place(other)} sets this optimizer's rate already")
    return is_shared


def _is_replaced(bindings: Sequence[ast.AST], scheduler: ast.Call) -> bool:
    """Whether the scheduler takes over the other's variable."""
    target = sole_target(statement_of(scheduler))
    return target is not None and dotted(target) in map(dotted, bindings)


def _has_open_warm_up(program: Program, scheduler: ast.Call) -> bool:
    """Its step stops at the end of the warm-up, so it leaves the rest of the run to others."""
    return any(formula.slope and formula.slope.rises for formula in formulas_of(program, scheduler))


def _may_step(program: Program, use: ast.expr) -> bool:
    return treatment(program, use) in (Treatment.BARE_STEP, Treatment.UNKNOWN) or bool(update_by(use))


def _are_apart(one: ast.AST, other: ast.AST) -> bool:
    return any(Condition(c.test, not c.holds) in conditions_of(other) for c in conditions_of(one))


def _is_before(program: Program, node: ast.AST, later: ast.AST, seen: set[ast.AST]) -> bool:
    """Whether the node surely runs only ahead of the later one."""
    scope = scope_of(node)
    if scope is scope_of(later):
        return position(node) < position(later)
    if program.calls.reaches(scope, later):
        leading = [call for call in calls_in(scope) if program.calls.reaches(call, later)]
        return all(position(node) < position(call) for call in leading)
    return _holds_for_callers(program, scope, seen, lambda call: _is_before(program, call, later, seen))


def _is_warm_up(program: Program, node: ast.AST, seen: set[ast.AST], *, is_over: bool = False) -> bool:
    """Whether it runs only while a count is below the length of a warm-up, or else only afterwards."""
    for term in known_at(node):
        match term.test:
            case ast.Compare(ops=[ast.Lt() | ast.LtE() | ast.Gt() | ast.GtE() as order], comparators=[limit]):
                is_below = isinstance(order, ast.Lt | ast.LtE) == term.holds
                if is_below != is_over and "warm" in ast.unparse(limit).lower():
                    return True
    return _holds_for_callers(
        program, scope_of(node), seen, lambda call: _is_warm_up(program, call, seen, is_over=is_over)
    )


def _holds_for_callers(
    program: Program, scope: ast.AST, seen: set[ast.AST], test: Callable[[ast.Call], bool]
) -> bool:
    if scope in seen or not isinstance(scope, Function):
        return scope in seen
    seen.add(scope)
    callers = program.calls.callers(scope)
    return bool(callers.found) and not callers.gaps and all(test(link.call) for link in callers.found)
