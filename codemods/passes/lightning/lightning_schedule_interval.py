"""Lightning steps a schedule that counts updates once per epoch, or the reverse.

Symptom
    The rate never leaves its warm-up, or barely decays. Lightning warns only of a OneCycleLR in a dict.
    Or a cosine over the epochs swings within each.

Cause
    A scheduler is stepped once per epoch unless its dict says `"interval": "step"`, whatever its length
    counts.

Example
    ```diff
     import lightning as L
     from torch.optim import SGD
     from torch.optim.lr_scheduler import OneCycleLR

     class Model(L.LightningModule):
         def configure_optimizers(self):
             optimizer = SGD(self.parameters())
             scheduler = OneCycleLR(optimizer, 0.1, self.trainer.estimated_stepping_batches)
    -        return [optimizer], [scheduler]
    +        return [optimizer], [{"scheduler": scheduler, "interval": "step"}]
    ```

Withheld
    If the same place also returns a schedule that may count epochs, or sets a "frequency". The fix is graded
    `review` if only the scheduler's class or a name suggests updates, if "epoch" is spelt out, or if a
    callback from an unknown package may step it. So is
    the change to "epoch", which is made only if every length of a library's schedule is a number of epochs.
    Manual optimization and a module that does its own stepping are not reported. A scheduler that goes to
    unknown code, which may step it, is only reported.

Reference
    https://lightning.ai/docs/pytorch/stable/common/optimization.html#learning-rate-scheduling
"""

from collections.abc import Iterator
from functools import partial

from codemods.api import Pass
from codemods.findings import CannotFix, Finding, Fix, Grade, Promise
from codemods.fixes.names import quoted
from codemods.fixes.stepping.step import schedule_fix
from codemods.operations import Operation, Replace
from codemods.passes.lightning.callbacks import heeding_callbacks
from codemods.passes.lightning.scheduler_options import require_no_other_step, set_options
from codemods.queries import Function, Program, last_name
from codemods.training.lightning.config import (
    Schedule,
    has_no_frequency,
    has_unknown_kind,
    hooks_sharing,
    schedules,
    surely_arrives,
)
from codemods.training.lightning.modules import has_own_stepping_rule, hooks, may_be_manual, stepped_by_hand
from codemods.training.lightning.units import Evidence, counts_epochs, counts_updates

NAME = "lightning-schedule-interval"


def _inspect(program: Program, hook: Function) -> Iterator[Finding]:
    for schedule in schedules(program, hook):
        if schedule.interval == "epoch":
            # Whoever wrote "epoch" may have meant it, so a hint is not enough.
            enough = [Evidence.SHOWN] if schedule.named("interval") else list(Evidence)
            faulty = [made for made in schedule.creations if counts_updates(program, made) in enough]
            fault, plan = "counts updates, but Lightning steps it once per epoch", _step_per_update
        elif schedule.interval == "step" and has_no_frequency(program, schedule):
            # A schedule with restarts may well be meant to swing.
            plain = (made for made in schedule.creations if "Restarts" not in last_name(made))
            faulty = [made for made in plain if counts_epochs(program, made)]
            fault, plan = "counts epochs, but Lightning steps it after every update", _step_per_epoch
        else:
            continue
        faulty = [made for made in faulty if surely_arrives(program, schedule, made)]
        if faulty and all(
            _is_left_to_lightning(program, other, schedule) for other in hooks_sharing(program, schedule)
        ):
            message = f"This {last_name(faulty[0])} {fault}."
            yield Finding.planned(NAME, schedule.scheduler, message, partial(plan, program, schedule))


def _is_left_to_lightning(program: Program, hook: Function, schedule: Schedule) -> bool:
    return not (
        may_be_manual(program, hook)
        or has_own_stepping_rule(program, hook)
        or stepped_by_hand(program, hook, schedule.scheduler)
    )


def _step_per_epoch(program: Program, schedule: Schedule) -> Fix:
    if has_unknown_kind(program, schedule) or not all(counts_epochs(program, c) for c in schedule.creations):
        raise CannotFix('other schedulers end up here too; set "interval" to "epoch" for this one alone')
    require_no_other_step(program, schedule)
    edits = [Replace(entry.value, quoted("epoch", entry.value)) for entry in schedule.named("interval")]
    note = "Multiplying its length by the number of updates in an epoch would do as well."
    promises = [Promise.SCHEDULE, Promise.STEP_PER_EPOCH]
    return Fix("Step it once per epoch", edits, Grade.REVIEW, [note], promises)


def _step_per_update(program: Program, schedule: Schedule) -> Fix:
    evidence = [counts_updates(program, made) for made in schedule.creations]
    if None in evidence or has_unknown_kind(program, schedule):
        raise CannotFix('other schedulers end up here too; set "interval" to "step" for this one alone')
    if not has_no_frequency(program, schedule):
        raise CannotFix('its "frequency" counts epochs now; set both that and "interval" by hand')
    require_no_other_step(program, schedule)
    step, caveats = quoted("step", schedule.scheduler), []
    if Evidence.LIKELY in evidence:
        caveats.append("Check that the schedule's length is a number of updates.")
    edits: list[Operation] = [Replace(entry.value, step) for entry in schedule.named("interval")]
    if edits:
        caveats.append('"epoch" was spelt out; if it is meant, give the length in epochs instead.')
    edits = edits or set_options(program, schedule, {"interval": step})
    return heeding_callbacks(program, schedule_fix("Step it after every update", edits, caveats))


PASS = Pass(NAME, hooks, _inspect, errors=(r"`OneCycleLR` scheduler is using 'interval': 'epoch'",))
