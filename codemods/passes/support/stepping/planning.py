"""Chooses between the two kinds of step."""

import ast
from collections.abc import Sequence

from codemods.analysis.program import Program
from codemods.analysis.scopes import scope_of
from codemods.analysis.slices import ingredients
from codemods.analysis.syntax import (
    calls_in,
    contains,
    enclosing_loops,
    is_load,
    last_name,
    position,
    receiver,
    statement_of,
)
from codemods.findings import CannotFix
from codemods.passes.support.stepping.plain import plain_step
from codemods.passes.support.stepping.plateau import mode_of, plateau_step
from codemods.passes.support.stepping.step import Step
from codemods.source.file import parent
from codemods.training import catalogue
from codemods.training.loops import nestings
from codemods.training.roles import Update, optimizers_of, scheduler_kind, uses_of


def plan_step(program: Program, schedulers: Sequence[ast.Call], updates: Sequence[Update]) -> Step:
    """The one step that serves all the schedulers, which are alternatives for the same variable."""
    updates = [update for update in updates if not _runs_before(update.call, schedulers[0])]
    found = [nesting for update in updates for nesting in nestings(program, update, schedulers[0])]
    found = [nesting for nesting in found if not _runs_before(nesting.levels[-1].statement, schedulers[0])]
    if not found:
        raise CannotFix("no loop around the optimizer's step is in sight")
    plateaus = {scheduler_kind(program, call) in catalogue.PLATEAU_SCHEDULERS for call in schedulers}
    if len(plateaus) > 1:
        raise CannotFix("it may be a ReduceLROnPlateau or another kind, and they are stepped differently")
    if plateaus == {True}:
        step = plateau_step(program, (mode_of(program, call) for call in schedulers), found)
    else:
        step = plain_step(program, schedulers, updates, found)
    if _rate_is_set_elsewhere(program, schedulers):
        step.doubts.append("Other code sets this optimizer's learning rate too; check that both should.")
    return step


def _runs_before(training: ast.AST, scheduler: ast.Call) -> bool:
    """An earlier stage of training, which the schedule is not for."""
    is_earlier = scope_of(training) is scope_of(scheduler) and position(training) < position(scheduler)
    return is_earlier and not any(contains(loop, scheduler) for loop in enclosing_loops(training))


def _rate_is_set_elsewhere(program: Program, schedulers: Sequence[ast.Call]) -> bool:
    own = ingredients(program, *schedulers)
    for use in uses_of(program, optimizers_of(program, schedulers[:1])):
        above = parent(use)
        if isinstance(above, ast.Call) and above not in own and scheduler_kind(program, above):
            return True
        if isinstance(above, ast.Attribute) and above.attr == "param_groups":
            items = (node for node in ast.walk(statement_of(use)) if isinstance(node, ast.Subscript))
            updates = any(receiver(call, "update") for call in calls_in(statement_of(use)))
            if updates or any(last_name(item) == "lr" and not is_load(item) for item in items):
                return True
    return False
