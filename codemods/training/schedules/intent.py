"""Tells which object each use was meant for, where one variable serves as optimizer and as scheduler."""

import ast
from collections.abc import Collection

from codemods.analysis.local.conditions import conditions_of
from codemods.analysis.local.placement import innermost_loop, statements_after
from codemods.analysis.local.scopes import scope_of
from codemods.analysis.local.syntax import (
    attribute_on,
    call_of,
    calls_in,
    last_name,
    position,
    receiver,
    sole_target,
    statement_of,
)
from codemods.analysis.order import nodes_after, runs_after
from codemods.analysis.program import Program
from codemods.findings import CannotFix, place
from codemods.source.file import file_of, parent
from codemods.training.roles import Update, UseKind, is_backward, update_by, use_kind


def is_named_for_optimizer(node: ast.AST) -> bool:
    """Whether its name says "optimizer". For a bare `step()`, only the name tells what was meant."""
    name = last_name(node).lower()
    return "opt" in name and "sched" not in name


def steps_after_backward(program: Program, uses: Collection[ast.expr]) -> list[Update]:
    """The steps of the value that can be the first to follow a backward pass."""
    steps = {update.call: update for use in uses if (update := update_by(use))}
    nearby = [node for use in uses for node in program.calls.all_run_by(scope_of(use))]
    nearby += [node for file in {file_of(use) for use in uses} for node in file.nodes(ast.Call)]
    first = {
        visit.node
        for backward in set(filter(is_backward, nearby))
        for visit in runs_after(program, backward, wanted=steps.__contains__, until=steps.__contains__)
    }
    return [update for call, update in steps.items() if call in first]


def intended_updates(program: Program, uses: Collection[ast.expr]) -> list[Update]:
    """The steps that were meant to change the weights. Raises if a bare `step()` could be either."""
    steps = [(use_kind(program, use), update) for use in uses if (update := update_by(use))]
    bare = [update for how, update in steps if how is UseKind.BARE_STEP]
    found = [update for how, update in steps if how is UseKind.AS_OPTIMIZER]
    first = steps_after_backward(program, uses)
    found += [
        update
        for update in bare
        if update in first and not _follows_conditional_update(program, update, first)
    ]
    if not found and len(bare) == 1:
        return bare  # the backward pass is out of sight, but something has to update the weights
    calls = {update.call for update in bare}
    later = {
        v.node
        for u in found
        for v in runs_after(program, u.call, wanted=calls.__contains__, until=is_backward)
    }
    for update in bare:
        if update not in found and update.call not in later:
            raise CannotFix(f"the `step()` at {place(update.call)} could be either object's")
    return sorted(found, key=lambda update: position(update.call))


def _follows_conditional_update(program: Program, step: Update, first: list[Update]) -> bool:
    """Whether it is the first step after the backward pass only in the rounds that skip the real update."""
    statement = statement_of(step.call)
    nearby = [statement, *statements_after(statement)[:1]]
    if any(receiver(call, "zero_grad") for s in nearby for call in calls_in(s)) or _is_conditional(step):
        return False
    return any(_is_conditional(other) for other in first if _may_come_first(program, other.call, step.call))


def _may_come_first(program: Program, other: ast.Call, step: ast.Call) -> bool:
    """Whether the other call may run ahead of the step, with no backward pass in between."""
    if scope_of(other) is scope_of(step):
        return position(other) < position(step)
    return bool(nodes_after(program, other, wanted=lambda node: node is step, until=is_backward))


def _is_conditional(step: Update) -> bool:
    return bool(conditions_of(step.call, within=innermost_loop(step.call)))


def means_scheduler(program: Program, use: ast.expr, updates: list[Update]) -> bool:
    """Whether the use is meant for the scheduler, not the optimizer. Raises if it could be either."""
    match use_kind(program, use):
        case UseKind.AS_SCHEDULER:
            return True
        case UseKind.BARE_STEP:
            return all(update.optimizer is not use for update in updates)
        case UseKind.STATE:
            key = _checkpoint_key(use).lower()
            if "sched" in key or "opt" in key:
                return "sched" in key
            raise CannotFix(f"the state at {place(use)} could be either object's; its key names neither")
        case UseKind.UNKNOWN:
            raise CannotFix(f"the use at {place(use)} could mean either object")
    return False


def _checkpoint_key(use: ast.expr) -> str:
    """The words that label the state that is saved or loaded."""
    call = call_of(attribute_on(use))
    if call is None:
        return ""
    if call.args:
        return ast.unparse(call.args[0])
    above = parent(call)
    if isinstance(above, ast.Dict):
        return ast.unparse(above.keys[above.values.index(call)] or above)
    if isinstance(above, ast.Call):
        return " ".join(ast.unparse(given) for given in above.args if given is not call)
    label = sole_target(above)
    return (above.arg or "") if isinstance(above, ast.keyword) else ast.unparse(label) if label else ""
