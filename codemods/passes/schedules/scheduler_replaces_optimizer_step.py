"""The scheduler is stepped in place of the optimizer.

Symptom
    Weights that never change, with one warning about the order of `lr_scheduler.step()`.

Cause
    A scheduler's `step` sets the rate and nothing else.

Example
    ```diff
     import torch
     optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
     scheduler = torch.optim.lr_scheduler.StepLR(optimizer, 100)
     for batch in loader:
         optimizer.zero_grad()
         model(batch).backward()
    +    optimizer.step()
         scheduler.step()
    ```

Withheld
    Under a GradScaler, or if the optimizer's step is commented out. An optimizer that is handed to code out
    of sight is not reported, nor are weights that are updated by hand. The fix is graded `review`, as it
    starts training that has never run.

Reference
    https://pytorch.org/docs/stable/optim.html#how-to-adjust-learning-rate
"""

import ast
from collections.abc import Iterator
from functools import partial

from codemods.api import Pass
from codemods.findings import CannotFix, Finding, Fix, Grade, Location
from codemods.fixes.names import variable_holding
from codemods.fixes.pruning import removal_of
from codemods.fixes.stepping.disabled import check_not_disabled
from codemods.operations import Insert, Move, Operation
from codemods.queries import (
    Program,
    assigned_in,
    block_of,
    calls_in,
    code_of,
    executed,
    flow_from,
    innermost_loop,
    last_name,
    operand,
    parent,
    position,
    read_in,
    receiver,
    scope_of,
    statement_in,
    statement_of,
    statements_before,
)
from codemods.training.roles import UseKind, is_backward, is_optimizer, optimizers_of
from codemods.training.schedules.steps import SchedulerStep, scheduler_steps
from codemods.training.schedules.swaps import use_kinds_of

NAME = "scheduler-replaces-optimizer-step"
_MESSAGE = "The scheduler is stepped in place of the optimizer, so the weights never change."


def _inspect(program: Program, step: SchedulerStep) -> Iterator[Finding]:
    loop = innermost_loop(step.call)
    training = loop or scope_of(step.call)
    backwards = [call for call in calls_in(training) if is_backward(call) and innermost_loop(call) is loop]
    if not any(position(call) < position(step.call) for call in backwards) or not _is_in_sight(program, step):
        return
    if not step.updates:
        if not program.calls.runs(training, _applies_gradient):
            yield Finding.planned(NAME, step.call, _MESSAGE, partial(_add_update, program, step, backwards))
    elif branch := _either_or(step):
        yield Finding(NAME, Location.of(step.call), _MESSAGE, _update_in_both(step, branch))


def _applies_gradient(node: ast.AST) -> bool:
    """Whether it is an update by hand, such as `p -= rate * p.grad`."""
    is_in_place = isinstance(node, ast.AugAssign) and isinstance(node.op, ast.Sub)
    if not is_in_place and not receiver(node, "add_", "sub_", "addcdiv_", "copy_"):
        return False
    return any(isinstance(part, ast.Attribute) and part.attr == "grad" for part in executed(node))


def _update_in_both(step: SchedulerStep, branch: ast.If) -> Fix:
    update = statement_of(step.updates[0].call)
    operations: list[Operation] = [Move(update, branch, "(?i)optim|weights")]
    if update in branch.body:
        operations = [Insert(branch, "above", code_of(update)), *removal_of(update)]
    return Fix("Step the optimizer in both cases", operations, Grade.REVIEW)


def _is_in_sight(program: Program, step: SchedulerStep) -> bool:
    """Whether every use of the schedulers and of their optimizers can be seen and understood."""
    optimizers = optimizers_of(program, step.schedulers)
    made = [origin for origin in optimizers if isinstance(origin, ast.Call) and is_optimizer(program, origin)]
    hidden = {UseKind.UNKNOWN, UseKind.INNER_OPTIMIZER}
    return len(made) == len(optimizers) and not any(
        flow_from(program, call).escapes or hidden & use_kinds_of(program, call)
        for call in (*made, *step.schedulers)
    )


def _either_or(step: SchedulerStep) -> ast.If | None:
    """The statement `if scheduler: scheduler.step()`, if the one update is alone in its other branch."""
    branch = parent(step.statement)
    if not isinstance(branch, ast.If) or getattr(parent(branch), "orelse", None) == [branch]:
        return None
    other = branch.orelse if step.statement in branch.body else branch.body
    is_alone = len(step.updates) == 1 and other == [statement_of(step.updates[0].call)]
    may_change = read_in(branch.test) & assigned_in(innermost_loop(branch) or branch)
    return branch if is_alone and not may_change else None


def _add_update(program: Program, step: SchedulerStep, backwards: list[ast.Call]) -> Fix:
    if any(call.args or last_name(receiver(call, "backward")) == "scale" for call in backwards):
        raise CannotFix(
            "the backward pass goes through a scaler or a framework; add the step that belongs with it"
        )
    optimizers = optimizers_of(program, step.schedulers)
    check_not_disabled(program, [o for o in optimizers if isinstance(o, ast.AST)], [step.statement], "optim")
    name = variable_holding(program, step.call, optimizers.issuperset)
    block = block_of(step.guarded)
    earlier = [s for s in statements_before(step.guarded) if position(s) > position(backwards[-1])]
    clearing = [s for s in block if any(receiver(call, "zero_grad") for call in calls_in(s))]
    # Gradients that are cleared beside the step have been accumulated for it.
    is_accumulated = bool(clearing) and statement_in(block, backwards[-1]) is None
    if not (step.runs_every_round or is_accumulated) or (name is None and step.guarded is not step.statement):
        raise CannotFix("it runs only sometimes; add `optimizer.step()` wherever the weights should change")
    anchor = next((statement for statement in earlier if statement in clearing), step.guarded)
    code = f"{name or f'{operand(step.receiver)}.optimizer'}.step()"
    return Fix(f"Add `{code}`", [Insert(anchor, "above", code)], Grade.REVIEW)


PASS = Pass(NAME, scheduler_steps, _inspect, errors=(r"lr_scheduler\.step\(\)`? before",))
