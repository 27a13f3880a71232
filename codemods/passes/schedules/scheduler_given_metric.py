"""A scheduler that takes no metric is stepped with one.

Symptom
    "UserWarning: The epoch parameter in `scheduler.step()` was not necessary", and a rate that never decays
    or that follows the loss.

Cause
    Only ReduceLROnPlateau watches a metric. The others take their argument for the number of the epoch.

Example
    ```diff
     import torch
     optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
     scheduler = torch.optim.lr_scheduler.StepLR(optimizer, 3)
     for epoch in range(10):
         train(model, optimizer)
         loss = torch.nn.functional.mse_loss(model(x), y)
    -    scheduler.step(loss)
    +    scheduler.step()
    ```

Withheld
    If computing the argument has effects, or a plain step there would run through the schedule too fast or
    past its end. Nothing is reported unless the argument traces back to a loss or a score.
    Where the scheduler may also be a ReduceLROnPlateau, the fix asks which it is, and is graded `review`.
    A value that is rounded to an integer is taken for a position, and is not reported. There is no fix if
    the value is scaled, or if the schedule's formula may be written for it.

Reference
    https://pytorch.org/docs/stable/optim.html#how-to-adjust-learning-rate
"""

import ast
import re
from collections.abc import Iterator
from functools import partial

from codemods.api import Pass
from codemods.findings import CannotFix, Finding, Fix, Promise, place
from codemods.fixes.stepping.fitting import fit_length
from codemods.fixes.stepping.step import Step
from codemods.operations import EditArguments
from codemods.passes.schedules.dispatch import may_be_chosen, step_by_kind
from codemods.queries import Function, Program, argument, arguments, code_of, executed, last_name, parameters
from codemods.training.metrics.direction import direction_of
from codemods.training.schedules.cadence import Unit, unit_of
from codemods.training.schedules.lengths import lengths_of, quantities
from codemods.training.schedules.positions import is_made_whole
from codemods.training.schedules.steps import (
    SchedulerStep,
    follows_every_update,
    is_in_batch_loop,
    is_plateau,
    mixed_steps,
    nestings_of,
    plain_steps,
)

NAME = "scheduler-given-metric"
_COUNT = re.compile(r"epoch|step|iter|update|count|^(ep|it|[eintsx_])$", re.IGNORECASE)


def _subjects(program: Program) -> list[SchedulerStep]:
    return [*plain_steps(program), *mixed_steps(program)]


def _inspect(program: Program, step: SchedulerStep) -> Iterator[Finding]:
    given = arguments(step.call)
    plain = [call for call in step.schedulers if not is_plateau(program, call)]
    is_mixed = len(plain) < len(step.schedulers)
    if len(given) != 1 or "get_scheduler" in map(last_name, plain):  # that one may be a plateau scheduler
        return
    if is_made_whole(program, given[0]):
        return
    if direction_of(program, given[0]) and (not is_mixed or may_be_chosen(program, plain)):
        message = f"{last_name(plain[0])} takes `{code_of(given[0])}` for the number of the epoch."
        yield Finding.planned(NAME, step.call, message, partial(_fix, program, step, is_mixed=is_mixed))


def _fix(program: Program, step: SchedulerStep, *, is_mixed: bool) -> Fix:
    call, metric = step.call, arguments(step.call)[0]
    if program.calls.functions_run_by(metric):
        raise CannotFix("computing the argument may have effects; give it a statement of its own")
    _check_is_no_position(program, step, metric)
    _check_counting_is_harmless(program, step)
    if is_mixed:
        return step_by_kind(program, step, code_of(metric))
    edit = EditArguments(call, drop=(*call.args, *call.keywords))
    return Fix("Step it without an argument", [edit], promises=[Promise.SCHEDULE])


def _check_is_no_position(program: Program, step: SchedulerStep, metric: ast.expr) -> None:
    """A schedule is a function of its position, and the author may have made the metric that position."""
    is_scaled = isinstance(metric, ast.BinOp) and isinstance(metric.op, ast.Mult)
    made = (part for o in program.values.origins(metric) if isinstance(o, ast.BinOp) for part in executed(o))
    used = quantities(program, list(made))
    for scheduler in step.schedulers:
        lengths = lengths_of(program, scheduler, program.callee_name(scheduler))
        if is_scaled or used & quantities(program, [*lengths]):
            raise CannotFix(f"{place(metric)} scales it, which may be meant to give the schedule's position")
        given = argument(scheduler, 1, "lr_lambda")
        for formula in program.values.objects(given) if given else ():
            if isinstance(formula, Function | ast.Lambda):
                if not any(_COUNT.search(parameter.arg) for parameter in parameters(formula)):
                    raise CannotFix(f"the formula at {place(formula)} may be written for this value")


def _check_counting_is_harmless(program: Program, step: SchedulerStep) -> None:
    """Without its argument, the step advances the schedule each time that it runs."""
    plain = [call for call in step.schedulers if not is_plateau(program, call)]
    found = nestings_of(program, step)
    units = {unit_of(program, call, nesting) for call in plain for nesting in found}
    if units != {Unit.UPDATE} and is_in_batch_loop(program, step) and follows_every_update(step):
        raise CannotFix(
            "it runs with every batch, and the schedule may count epochs; move it, or resize that"
        )
    planned = Step(step.statement, None, "")
    if found:
        fit_length(program, plain, found, planned)
    if planned.limit:
        raise CannotFix("without the argument, the schedule may be stepped past its end; check its length")


PASS = Pass(NAME, _subjects, _inspect, errors=(r"epoch parameter in `?scheduler\.step",))
