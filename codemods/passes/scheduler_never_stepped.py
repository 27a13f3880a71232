"""A learning-rate scheduler is created, and nothing ever steps it.

Symptom
    None that is visible. The rate stays constant, or at 0 under a warm-up schedule.

Cause
    A scheduler changes the rate only when `step` is called. ReduceLROnPlateau also has to be given
    the metric that it watches.

Example
    ```diff
     import torch
     optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
     scheduler = torch.optim.lr_scheduler.ReduceLROnPlateau(optimizer)
     for epoch in range(10):
         for x, y in loader:
             torch.nn.functional.mse_loss(model(x), y).backward()
             optimizer.step()
         with torch.no_grad():
             val_loss = torch.nn.functional.mse_loss(model(val_x), val_y)
    +    scheduler.step(val_loss)
    ```

Withheld
    If its step is commented out, or other code sets the rate. If the schedule's length does not fit the
    run, or its formula may raise. If no single validation number fits the plateau scheduler's `mode`, or the
    step would follow a checkpoint. A schedule that must not pass its end, such as OneCycleLR, is stepped
    under a test unless it provably lasts the run. The fix is graded `review` if nothing shows whether the
    schedule counts epochs or updates. A scheduler that is handed to code out of sight, such as a Trainer,
    is not reported.

Reference
    https://pytorch.org/docs/stable/optim.html#how-to-adjust-learning-rate
"""

import ast
from collections.abc import Iterator
from functools import partial

from codemods.analysis.flow import flow_from
from codemods.analysis.memory import remembered
from codemods.analysis.program import Program
from codemods.analysis.scopes import scope_of
from codemods.analysis.syntax import attribute_on, dotted, last_name, position
from codemods.analysis.values import Origin
from codemods.findings import CannotFix, Finding, Fix
from codemods.passes.base import Pass
from codemods.passes.support.stepping import add_step, plan_step
from codemods.training import catalogue
from codemods.training.loops import nestings
from codemods.training.roles import (
    Treatment,
    Update,
    optimizers_of,
    scheduler_creations,
    scheduler_kind,
    treatment,
    updates_of,
)

NAME = "scheduler-never-stepped"
_NOT_A_STEP = (Treatment.STATE, Treatment.LOOKED_AT, Treatment.INNER_OPTIMIZER, Treatment.AS_SCHEDULER)


def _inspect(program: Program, scheduler: ast.Call) -> Iterator[Finding]:
    if (
        not _is_unstepped(program, scheduler)
        or scheduler_kind(program, scheduler) in catalogue.CONSTANT_SCHEDULERS
    ):
        return
    alternatives = _alternatives(program, scheduler)
    if alternatives[0] is not scheduler:
        return
    updates = updates_of(program, optimizers_of(program, [scheduler]))
    if any(nestings(program, update, scheduler) for update in updates):
        message = f"This {last_name(scheduler)} is never stepped, so the learning rate never follows it."
        yield Finding.planned(NAME, scheduler, message, partial(_fix, program, alternatives, updates))


def _is_unstepped(program: Program, scheduler: ast.Call) -> bool:
    flow = flow_from(program, scheduler)
    if (
        flow.escapes
        or "_" in map(last_name, flow.bindings)
        or any(last_name(attribute_on(use)) == "step" for use in flow.found)
    ):
        return False
    # One of the project's own may be driven through any of its methods, or by hooks that it installs.
    if program.classes.made_by(scheduler) and any(attribute_on(use) for use in flow.found):
        return False
    return all(treatment(program, use) in _NOT_A_STEP for use in flow.found)


def _alternatives(program: Program, scheduler: ast.Call) -> list[ast.Call]:
    """The unstepped schedulers of this optimizer that may end up in the same variable."""

    def variables(call: ast.Call) -> set[object]:
        return {(scope_of(b), dotted(b) or last_name(b)) for b in flow_from(program, call).bindings}

    by_optimizer = _schedulers_by_optimizer(program)
    others = (call for origin in optimizers_of(program, [scheduler]) for call in by_optimizer.get(origin, ()))
    alike = [
        call for call in others if variables(call) & variables(scheduler) and _is_unstepped(program, call)
    ]
    return sorted({scheduler, *alike}, key=position)


@remembered
def _schedulers_by_optimizer(program: Program) -> dict[Origin, list[ast.Call]]:
    found: dict[Origin, list[ast.Call]] = {}
    for scheduler in scheduler_creations(program):
        for optimizer in optimizers_of(program, [scheduler]):
            found.setdefault(optimizer, []).append(scheduler)
    return found


def _fix(program: Program, schedulers: list[ast.Call], updates: list[Update]) -> Fix:
    if not any(flow_from(program, call).bindings for call in schedulers):
        raise CannotFix("it is not kept in a variable")
    return add_step(program, schedulers, plan_step(program, schedulers, updates, is_new=True), updates[0])


PASS = Pass(NAME, scheduler_creations, _inspect)
