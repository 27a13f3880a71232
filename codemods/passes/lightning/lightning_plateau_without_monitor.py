"""`configure_optimizers` returns a ReduceLROnPlateau without the key that it is to watch.

Symptom
    `MisconfigurationException: The lr scheduler dict must include a monitor`, before the first batch.
    Or `ReduceLROnPlateau conditioned on metric ... which is not available`, after the first epoch.

Cause
    Lightning steps a plateau scheduler with the logged value that "monitor" names. A "monitor" beside
    "optimizer" counts only if one dict is returned and its "lr_scheduler" is the scheduler itself.

Example
    ```diff
     import lightning as L
     import torch

     class Model(L.LightningModule):
         def validation_step(self, batch, batch_idx):
             self.log("val_loss", self.loss(batch))

         def configure_optimizers(self):
             optimizer = torch.optim.Adam(self.parameters())
             scheduler = torch.optim.lr_scheduler.ReduceLROnPlateau(optimizer)
    -        return {"optimizer": optimizer, "lr_scheduler": scheduler}
    +        return {"optimizer": optimizer, "lr_scheduler": scheduler, "monitor": "val_loss"}
    ```

Withheld
    If no key logged in validation fits the scheduler's `mode`, or several do and none is plainly the loss;
    if validation does not come before every step of the scheduler; and if the module steps it itself. Manual
    optimization needs no monitor and is not reported. Replacing a validation key that is never logged is
    graded `review`. A scheduler that goes to unknown code, which may step it, is only reported.

Reference
    https://lightning.ai/docs/pytorch/stable/common/optimization.html#learning-rate-scheduling
"""

import ast
from collections.abc import Iterator
from functools import partial

from codemods.api import Pass
from codemods.findings import CannotFix, Finding, Fix, Grade, Promise, place
from codemods.fixes.dict_edits import add_entries
from codemods.operations import Replace
from codemods.passes.lightning.scheduler_options import choose_monitor, set_options
from codemods.queries import Entry, Function, Program, require_not_handed_out
from codemods.training.lightning.config import (
    Schedule,
    creations,
    hooks_sharing,
    is_plateau,
    schedules,
    schedules_in,
    surely_arrives,
)
from codemods.training.lightning.logs import is_never_logged
from codemods.training.lightning.modules import hooks, may_be_manual, modules_using, stepped_by_hand

NAME = "lightning-plateau-without-monitor"


def _inspect(program: Program, hook: Function) -> Iterator[Finding]:
    for schedule in schedules(program, hook):
        if _lacks_monitor(program, hook, schedule) and not may_be_manual(program, hook):
            message = (
                'Lightning does not look for this plateau scheduler\'s "monitor" beside "optimizer".'
                if _outer_monitors(schedule)
                else 'Lightning rejects this plateau scheduler, because it has no "monitor".'
            )
            yield Finding.planned(NAME, schedule.scheduler, message, partial(_fix, program, hook, schedule))
        elif key := _unlogged_monitor(program, hook, schedule):
            message = f'This plateau scheduler watches "{key.value!s}", which validation never logs.'
            yield Finding.planned(
                NAME, key, message, partial(_watch_logged_key, program, hook, schedule, key)
            )


def _unlogged_monitor(program: Program, hook: Function, schedule: Schedule) -> ast.Constant | None:
    outer = _outer_monitors(schedule) if _takes_outer_monitor(schedule) else []
    match [entry.value for entry in schedule.named("monitor") or outer]:
        case [ast.Constant(value=str()) as key] if not may_be_manual(program, hook):
            watches = any(is_plateau(program, made) for made in creations(program, schedule.scheduler))
            modules = [
                cls for user in hooks_sharing(program, schedule) for cls in modules_using(program, user)
            ]
            return key if watches and all(is_never_logged(program, cls, key) for cls in modules) else None
    return None


def _watch_logged_key(program: Program, hook: Function, schedule: Schedule, key: ast.Constant) -> Fix:
    texts = (
        text
        for file in program.snapshot.files_mentioning(str(key.value))
        for text in file.nodes(ast.Constant)
    )
    if other := next((text for text in texts if text.value == key.value and text is not key), None):
        raise CannotFix(f"{place(other)} watches the same key; log the value under it")
    logged, doubts = choose_monitor(program, hook, schedule)
    return Fix(f"Monitor {logged}", [Replace(key, logged)], Grade.REVIEW, doubts, [Promise.SCHEDULE])


def _outer_monitors(schedule: Schedule) -> list[Entry]:
    return schedule.slot.outer.named("monitor") if schedule.slot.outer else []


def _takes_outer_monitor(schedule: Schedule) -> bool:
    return schedule.slot.is_alone and schedule.options is None


def _lacks_monitor(program: Program, hook: Function, schedule: Schedule) -> bool:
    if schedule.named("monitor") or (_takes_outer_monitor(schedule) and _outer_monitors(schedule)):
        return False
    if schedule.has_slip_for("monitor"):  # for lightning-misspelt-key to rename
        return False
    declared = (program.values.constant(entry.value) for entry in schedule.named("reduce_on_plateau"))
    return all(constant and constant.value for constant in declared) and any(
        is_plateau(program, made) and surely_arrives(program, hook, schedule, made)
        for made in creations(program, schedule.scheduler)
    )


def _fix(program: Program, hook: Function, schedule: Schedule) -> Fix:
    if step := stepped_by_hand(program, hook, schedule.scheduler):
        raise CannotFix(f'{place(step)} steps it too; remove that call and add a "monitor"')
    for made in creations(program, schedule.scheduler):
        require_not_handed_out(program, made, "the scheduler", "step it")
    outer = schedule.slot.outer
    if misplaced := _outer_monitors(schedule):
        if len(list(schedules_in(program, schedule.slot))) > 1:
            raise CannotFix('it may serve another scheduler too; repeat it beside "scheduler"')
        edits = set_options(program, schedule, {}, misplaced)
        return Fix('Move "monitor" beside "scheduler"', edits, promises=[Promise.SCHEDULE])
    key, doubts = choose_monitor(program, hook, schedule)
    if outer and _takes_outer_monitor(schedule):
        edits = [add_entries(outer.dicts[0], {"monitor": key})]
    else:
        edits = set_options(program, schedule, {"monitor": key}, [])
    grade = Grade.REVIEW if doubts else Grade.CERTAIN
    return Fix(f"Monitor {key}", edits, grade, doubts, [Promise.SCHEDULE])


PASS = Pass(
    NAME,
    hooks,
    _inspect,
    errors=(r"must include a monitor when a `?ReduceLROnPlateau", r"ReduceLROnPlateau conditioned on metric"),
)
