"""ReduceLROnPlateau is stepped with every batch's loss, in training or in validation.

Symptom
    A rate that collapses within a few hundred batches.

Cause
    A batch's loss is noisy, and `patience` counts steps. Ten batches without a new best are no plateau.

Example
    ```python
    import torch

    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    scheduler = torch.optim.lr_scheduler.ReduceLROnPlateau(optimizer)
    for epoch in range(10):
        for x, y in loader:
            loss = torch.nn.functional.mse_loss(model(x), y)
            loss.backward()
            optimizer.step()
            scheduler.step(loss)
    ```

Withheld
    There is no fix, since the right metric and patience are a choice. A `patience` of 50 or more, or of
    unknown size, and a step that runs only now and then are not reported.

Reference
    https://pytorch.org/docs/stable/generated/torch.optim.lr_scheduler.ReduceLROnPlateau.html
"""

import ast
from collections.abc import Iterator

from codemods.api import Pass
from codemods.findings import Finding, Location
from codemods.queries import Program, argument, calls_in, dotted, has_unpacking, read_in, receiver, scope_of
from codemods.training.loops.quantities import is_loader, iterated_by, known_number
from codemods.training.roles import is_backward
from codemods.training.schedules.steps import SchedulerStep, plateau_steps, runs_update, runs_with_every_batch

NAME = "plateau-stepped-per-batch"
_DELIBERATE_PATIENCE = 50


def _inspect(program: Program, step: SchedulerStep) -> Iterator[Finding]:
    if step.metric is None or not all(_has_low_patience(program, scheduler) for scheduler in step.schedulers):
        return
    is_in_training = runs_with_every_batch(program, step) and _is_batch_loss(step.metric)
    if is_in_training or _is_in_validation_loop(program, step):
        yield Finding(
            NAME,
            Location.of(step.call),
            "ReduceLROnPlateau is stepped with every batch's loss, so noise keeps cutting the rate.",
            reason="step it once per epoch with the validation loss, or raise `patience` to many batches",
        )


def _is_in_validation_loop(program: Program, step: SchedulerStep) -> bool:
    loop = step.loop
    if loop is None or not step.runs_every_round or runs_update(program, loop, step):
        return False
    # The optimizer may be stepped out of sight, in which case this is the training loop.
    return bool(step.updates) and any(map(is_loader, iterated_by(program, loop)))


def _has_low_patience(program: Program, scheduler: ast.Call) -> bool:
    given = argument(scheduler, 3, "patience")
    patience = known_number(program, given) if given else None if has_unpacking(scheduler) else 10
    return patience is not None and patience < _DELIBERATE_PATIENCE


def _is_batch_loss(metric: ast.expr) -> bool:
    """Whether it is the very value that was backpropagated, and no average."""
    while inner := receiver(metric, "item", "detach", "cpu", "float"):
        metric = inner
    backwards = filter(is_backward, calls_in(scope_of(metric)))
    return any(dotted(metric) in read_in(call) for call in backwards)


PASS = Pass(NAME, plateau_steps, _inspect)
