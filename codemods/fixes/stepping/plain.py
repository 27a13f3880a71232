"""Steps a schedule that takes no metric: after each update, or once per epoch."""

import ast
from collections.abc import Sequence

from codemods.findings import CannotFix, place
from codemods.fixes.stepping.fitting import follow_batches
from codemods.fixes.stepping.step import Step, epoch_loop, last_before_exit
from codemods.queries import (
    Program,
    block_of,
    calls_in,
    common_block,
    dotted,
    enclosing_loops,
    receiver,
    scope_of,
    statement_in,
    statement_of,
)
from codemods.training.loops.levels import Nesting
from codemods.training.roles import Update
from codemods.training.schedules.cadence import Unit, likely_unit, stated_unit, unit_of, warms_up


def plain_step(
    program: Program, schedulers: Sequence[ast.Call], updates: Sequence[Update], found: list[Nesting]
) -> Step:
    deepest = max(found, key=lambda nesting: len(nesting.levels))
    units = {unit_of(program, call, deepest) or stated_unit(program, call, deepest) for call in schedulers}
    is_known = None not in units
    if units == {None} and len(deepest.levels) > 1:
        units = {likely_unit(program, call, deepest) for call in schedulers}
        if units == {None} and any(warms_up(program, call) for call in schedulers):
            raise CannotFix("nothing shows whether its warm-up counts epochs or updates")
    if len(units - {None}) > 1:
        raise CannotFix("one of its schedules counts epochs and another counts updates")
    if len(deepest.levels) == 1 and not deepest.is_whole and units != {Unit.UPDATE}:
        raise CannotFix("the loop over epochs is out of sight")
    if Unit.UPDATE in units:
        step = follow_batches(program, schedulers, found) or after_update(updates)
        if len({nesting.levels[-1].loop for nesting in found}) > 1 and len(updates) == 1:
            step.doubts.append(
                "Several loops run this update; check that the schedule is long enough for all."
            )
    else:
        epochs = epoch_loop(found)
        if any(
            isinstance(n, ast.Continue) and enclosing_loops(n)[0] is epochs.loop
            for n in ast.walk(epochs.statement)
        ):
            raise CannotFix("some epochs end early with `continue`, and each of them needs the step too")
        step = Step(last_before_exit(program, epochs.statement, ""), epochs.optimizer, "once per epoch")
        if len(deepest.levels) == 1:
            step = after_update(updates) if isinstance(epochs.statement, ast.If) else step
            step.when = "once per round of the loop"
    if not is_known:
        step.doubts.append(f"Nothing shows what the schedule counts; check that {step.when} is right.")
    return step


def after_update(updates: Sequence[Update]) -> Step:
    calls = [update.call for update in updates]
    if len({(scope_of(update.call), dotted(update.optimizer)) for update in updates}) > 1:
        raise CannotFix("the optimizer is stepped in several functions, and each needs the scheduler's step")
    anchors = [end_of_update(statement_of(call)) for call in calls]
    block = common_block(calls)
    outer = statement_in(block, calls[0]) if block else None
    if (
        isinstance(outer, ast.If)
        and len(calls) == 2
        and anchors[0] in outer.body
        and anchors[1] in outer.orelse
    ):
        anchors = [outer]
    return Step(anchors[0], dotted(updates[0].optimizer), "after each update", also_after=anchors[1:])


def end_of_update(statement: ast.stmt) -> ast.stmt:
    """The step's statement, or the `scaler.update()` that follows it."""
    if not isinstance(statement, ast.Expr | ast.Assign):
        raise CannotFix(f"nothing can follow the optimizer's step at {place(statement)}")
    block = block_of(statement)
    for following in block[block.index(statement) + 1 :][:1]:
        if (
            isinstance(following, ast.Expr)
            and receiver(following.value, "update")
            and not calls_in(following)[0].args
        ):
            return following
    return statement
