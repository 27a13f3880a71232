"""ReduceLROnPlateau is stepped before its metric is computed.

Symptom
    A rate that falls while the loss improves, or that follows it an epoch late.

Cause
    The step sees the last epoch's value, and at first a placeholder. No loss can beat a placeholder of 0.

Example
    ```diff
     import torch
     optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
     scheduler = torch.optim.lr_scheduler.ReduceLROnPlateau(optimizer)
     val_loss = 0
     for epoch in range(10):
         train(model, optimizer)
    -    scheduler.step(val_loss)
         val_loss = evaluate(model)
    +    scheduler.step(val_loss)
    ```

Withheld
    If only some rounds compute the metric, or evaluation saves the scheduler or sets the rate. A step that
    opens the next round with a real value is not reported. Nor is one whose metric is an attribute that
    earlier code may set through `setattr`, `vars`, `__dict__` or a hook that is given its holder.

Reference
    https://pytorch.org/docs/stable/generated/torch.optim.lr_scheduler.ReduceLROnPlateau.html
"""

import ast
from collections.abc import Iterator
from functools import partial

from codemods.api import Pass
from codemods.findings import CannotFix, Finding, Fix, Promise
from codemods.fixes.stepping.crossing import check_move_below
from codemods.operations import Move
from codemods.queries import (
    Loop,
    Program,
    aliases_of,
    attribute_on,
    call_of,
    call_taking,
    dotted,
    field_writes,
    hooks_leading_to,
    is_load,
    is_only_looked_at,
    last_name,
    may_access,
    owner_of,
    parent,
    reaching,
    read_in,
    scope_of,
    selector_of,
    statement_in,
    statements_after,
    statements_before,
    unknown_calls_given,
    value_assigned_to,
    variables_in,
)
from codemods.training.metrics.direction import direction_of
from codemods.training.schedules.steps import SchedulerStep, plateau_steps, runs_update

NAME = "plateau-before-evaluation"


def _inspect(program: Program, step: SchedulerStep) -> Iterator[Finding]:
    metric, loop = step.metric, parent(step.guarded)
    whole = metric.value if isinstance(metric, ast.Subscript) else metric
    variable = dotted(whole) if whole else None
    if variable is None or not isinstance(loop, Loop) or step.guarded not in loop.body:
        return
    earlier, later = statements_before(step.guarded), statements_after(step.guarded)
    setters = [statement for statement in later if _stores(program, statement, variable)]
    resets = [s for s in earlier if isinstance(s, ast.Assign) and isinstance(s.value, ast.Constant)]
    ahead = [node for node in (*earlier, getattr(loop, "target", None)) if node and node not in resets]
    stores = [store for statement in setters for store in _stores(program, statement, variable)]
    if all(map(_is_reset, stores)) or any(_stores(program, node, variable) for node in ahead):
        return
    if isinstance(metric, ast.Subscript) and not _is_item_stale(program, metric, ahead, stores):
        return
    placeholders = (b for b in reaching(step.call, variable).binders if statement_in(later, b) is None)
    starts_at_a_number = any(program.values.constant(binder) for binder in placeholders)
    if not starts_at_a_number and any(_may_fill_in(node, variable) for node in ahead):
        return
    is_stale = any(runs_update(program, statement, step) for statement in earlier)
    if isinstance(whole, ast.Attribute) and _may_be_set_through_holder(program, whole, ahead, stores):
        return
    if starts_at_a_number or is_stale:
        message = f"The scheduler is stepped before `{variable}` is computed, so it sees the previous value."
        yield Finding.planned(NAME, step.call, message, partial(_fix, program, step, setters, variable))


def _stores(program: Program, node: ast.AST, variable: str) -> list[ast.expr]:
    """The assignments to the variable in the node, and in the functions that it runs which share it."""
    functions = program.calls.functions_run_by(node)
    sharing = (f for f in functions if "." in variable or owner_of(variable, f.body[0]) is not f)
    variables = (name for code in (node, *sharing) for name in variables_in(code))
    return [name for name in variables if dotted(name) == variable and not is_load(name)]


def _may_be_set_through_holder(
    program: Program, field: ast.Attribute, ahead: list[ast.AST], stores: list[ast.expr]
) -> bool:
    """Whether the earlier code may set the field under another name, in a hook, or out of sight."""
    writes = [write.at for write in field_writes(program, field)]
    if any(program.calls.reaches(code, write) for code in ahead for write in writes):
        return True
    # A library may run a hook at any time.
    others = [w for w in writes if w not in stores and scope_of(w) is not scope_of(field)]
    if hooks_leading_to(program, others):
        return True
    calls = [node for code in ahead for node in program.calls.all_run_by(code) if isinstance(node, ast.Call)]
    escaping = [start for start in aliases_of(program, field.value) if unknown_calls_given(program, start)]
    return any(may_access(program, call, start) for start in escaping for call in calls)


def _is_reset(store: ast.expr) -> bool:
    value = value_assigned_to(store)
    return value is not None and (read_in(value) <= {"float"} or "zeros" in last_name(value))


def _may_fill_in(code: ast.AST, variable: str) -> bool:
    """Whether the code may change a tensor or a meter in place, itself or by handing it to a call."""
    reads = (read for read in variables_in(code) if dotted(read) == variable and not is_only_looked_at(read))
    return any(
        call_taking(read) or isinstance(parent(call_of(attribute_on(read)) or read), ast.Expr)
        for read in reads
    )


def _is_item_stale(
    program: Program, item: ast.Subscript, ahead: list[ast.AST], stores: list[ast.expr]
) -> bool:
    """Whether the later code makes a container with the metric, and the earlier code cannot fill it in."""
    is_touched = any(program.calls.runs(node, lambda n: dotted(n) == dotted(item.value)) for node in ahead)
    return not is_touched and any(
        direction_of(program, store, (selector_of(item.slice),)) for store in stores
    )


def _fix(program: Program, step: SchedulerStep, setters: list[ast.stmt], variable: str) -> Fix:
    if isinstance(setters[-1], ast.If | ast.Try):
        raise CannotFix(f"only some rounds compute `{variable}`; step the scheduler where they do")
    if any(
        variable not in read_in(later) and not isinstance(later, ast.AugAssign | ast.For | ast.With)
        for later in setters[1:]
    ):
        raise CannotFix(f"`{variable}` is computed more than once; step the scheduler after the right one")
    check_move_below(program, step.schedulers, step.guarded, setters[-1])
    move = Move(step.guarded, setters[-1], r"(?i)sched|\blr\b|rate|plateau", "after")
    return Fix(f"Step it once `{variable}` is computed", [move], promises=[Promise.SCHEDULE])


PASS = Pass(NAME, plateau_steps, _inspect)
