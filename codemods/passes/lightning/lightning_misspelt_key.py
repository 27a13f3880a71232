"""`configure_optimizers` returns a key or a shape that Lightning ignores or rejects.

Symptom
    A warning, `Found unsupported keys in the optimizer configuration`, and a rate that never changes.
    Or `MisconfigurationException: Unknown configuration for model optimizers`.

Cause
    Beside "optimizer" Lightning reads only "lr_scheduler" and "monitor". "scheduler", "interval" and the
    other options belong in a dict under "lr_scheduler". A pair has to be two lists.

Example
    ```diff
     import lightning as L
     import torch

     class Model(L.LightningModule):
         def configure_optimizers(self):
             optimizer = torch.optim.Adam(self.parameters())
             scheduler = torch.optim.lr_scheduler.StepLR(optimizer, 10)
    -        return {"optimizer": optimizer, "scheduler": scheduler}
    +        return {"optimizer": optimizer, "lr_scheduler": scheduler}
    ```

Withheld
    If other code reads the result, if the module steps the scheduler itself, if the scheduler may be None,
    and for a key that resembles none of Lightning's. The fix is graded `review` if the scheduler's class is
    unknown, or if it puts `"interval": "step"` into force for a schedule that may count epochs. So is
    one that adds steps which a callback from an unknown package may make today. A scheduler
    that goes to unknown code, which may step it, is only reported.

Reference
    https://lightning.ai/docs/pytorch/stable/common/optimization.html#learning-rate-scheduling
"""

import ast
from collections.abc import Iterator
from functools import partial

from codemods.api import Pass
from codemods.findings import CannotFix, Finding, Fix, place
from codemods.fixes.dict_edits import add_entries, rename_entry
from codemods.fixes.names import quoted
from codemods.fixes.stepping.step import schedule_fix
from codemods.operations import Operation, Replace, Surround
from codemods.passes.lightning.callbacks import heeding_callbacks
from codemods.passes.lightning.monitors import choose_monitor
from codemods.passes.lightning.scheduler_options import require_no_other_step, require_private, set_options
from codemods.queries import (
    Entry,
    Function,
    Options,
    Program,
    Sequence,
    flow_from,
    is_dict,
    is_load,
    parent,
    table_of,
)
from codemods.training.lightning.config import (
    Schedule,
    Slot,
    creations,
    key_like,
    may_be_none,
    outer_tables,
    results,
    schedules,
    schedules_in,
    slots,
)
from codemods.training.lightning.modules import hooks, may_be_manual
from codemods.training.lightning.units import Evidence, counts_updates
from codemods.training.messages import SCHEDULER_AS_OPTIMIZER
from codemods.training.roles import holds_only, is_optimizer, optimizers_of

NAME = "lightning-misspelt-key"
_OUTER_KEYS = ("optimizer", "lr_scheduler", "monitor")
_OPTIONS = ("interval", "frequency", "name", "strict", "reduce_on_plateau")
_INNER_KEYS = ("scheduler", "monitor", *_OPTIONS, "opt_idx")
_INTERVALS = dict.fromkeys(("steps", "batch", "iter", "iteration"), "step") | {"epochs": "epoch"}


def _inspect(program: Program, hook: Function) -> Iterator[Finding]:
    for result in results(program, hook):
        if isinstance(result, Sequence) and _is_bare_pair(program, result):
            message = "Lightning takes an optimizer and a scheduler as two lists, not as a pair."
            yield Finding.planned(NAME, result, message, partial(_make_lists, program, hook, result))
    for table, is_alone in outer_tables(program, hook):
        # Before Lightning 2, "frequency" in a list of dicts set how the optimizers take turns.
        valid = _OUTER_KEYS if is_alone else (*_OUTER_KEYS, "frequency")
        if unknown := [entry for entry in table.entries if entry.name not in valid]:
            message = f'Lightning does not read "{unknown[0].name}" in the dict of an optimizer.'
            plan = partial(_fix_outer, program, hook, table, is_alone, unknown)
            yield Finding.planned(NAME, unknown[0].key, message, plan)
    origins = (o for slot in slots(program, hook) for o in program.values.origins(slot.node))
    for table in filter(None, (table_of(program, origin) for origin in dict.fromkeys(origins))):
        for entry in table.entries:
            if entry.name not in _INNER_KEYS:
                message = f'Lightning does not read "{entry.name}" in the dict of a scheduler.'
                yield Finding.planned(
                    NAME, entry.key, message, partial(_fix_inner, program, hook, table, entry)
                )
            elif entry.name == "interval" and isinstance(text := getattr(entry.value, "value", None), str):
                if text not in ("step", "epoch") and not may_be_manual(program, hook):
                    message = 'Lightning takes only "step" or "epoch" for "interval".'
                    yield Finding.planned(
                        NAME, entry.value, message, partial(_fix_interval, entry.value, text.lower())
                    )


def _holds_scheduler(program: Program, node: ast.expr) -> bool:
    """Whether it may be a known scheduler, or a dict that configures one."""
    tables = (table_of(program, origin) for origin in program.values.nodes(node))
    return bool(creations(program, node)) or any(table and table.named("scheduler") for table in tables)


def _is_bare_pair(program: Program, pair: ast.Tuple | ast.List) -> bool:
    """Whether it is an optimizer and a scheduler that are not both in lists."""
    if len(pair.elts) != 2 or any(isinstance(item, ast.Starred) for item in pair.elts):
        return False
    first, second = pair.elts
    items = second.elts if isinstance(second, ast.List) else [second]
    is_container = any(is_dict(o) or isinstance(o, Sequence) for o in program.values.objects(first))
    is_single = holds_only(program, first, is_optimizer) or any(
        (given := optimizers_of(program, creations(program, item))) and given == program.values.objects(first)
        for item in items
    )
    return is_single and not is_container and any(_holds_scheduler(program, item) for item in items)


def _require_adoptable(program: Program, hook: Function, node: ast.expr) -> None:
    """Nothing, or raises CannotFix if Lightning cannot take over the scheduler in this node."""
    if may_be_none(program, node):
        raise CannotFix("the scheduler may be None, which Lightning rejects; return it only if there is one")
    if not may_be_manual(program, hook):
        for schedule in schedules_in(program, hook, Slot(node)):
            require_no_other_step(program, schedule)


def _make_lists(program: Program, hook: Function, pair: ast.Tuple | ast.List) -> Fix:
    bare = [item for item in pair.elts if not isinstance(item, ast.List)]
    for item in bare:
        require_private(program, item)
        if unpacked := flow_from(program, item).bindings:
            raise CannotFix(
                f"{place(unpacked[0])} unpacks the pair; make two lists in `configure_optimizers`"
            )
    for item in getattr(pair.elts[1], "elts", pair.elts[1:]):
        _require_adoptable(program, hook, item)
    return schedule_fix("Return two lists", [Surround(item, "[", "]") for item in bare])


def _intended_key(program: Program, table: Options, entry: Entry, keys: tuple[str, ...]) -> str:
    """The key that an unknown one stands for: by what it holds, or else by its spelling."""
    if _holds_scheduler(program, entry.value):
        key = "scheduler" if "scheduler" in keys else "lr_scheduler"
    elif holds_only(program, entry.value, is_optimizer):
        key = "optimizer"
    else:
        key = key_like(entry.name, keys) or ""
    if key not in keys or table.named(key):
        raise CannotFix(f'remove "{entry.name}", or pass its value to the scheduler or Trainer that takes it')
    for use in flow_from(program, table.dicts[0]).ends:
        above = parent(use)
        if isinstance(above, ast.Attribute | ast.Compare) or (
            isinstance(above, ast.Subscript) and is_load(above)
        ):
            raise CannotFix(f"{place(use)} reads the dict too; rename the key in both places")
    return key


def _fix_outer(program: Program, hook: Function, table: Options, is_alone: bool, unknown: list[Entry]) -> Fix:
    """Renames or moves the unknown keys of an optimizer's dict."""
    caveats = []
    moved = [entry for entry in unknown if entry.name in _OPTIONS]
    renamed = {
        entry: _intended_key(program, table, entry, _OUTER_KEYS) for entry in unknown if entry not in moved
    }
    edits = [rename_entry(entry.key, entry.name, name) for entry, name in renamed.items()]
    adopted = [entry for entry, name in renamed.items() if name == "lr_scheduler"]
    if len({entry.name for entry in renamed}) > len(set(renamed.values())):
        raise CannotFix("several keys stand for the same one; return one dict for each optimizer")
    for entry in adopted:
        _require_adoptable(program, hook, entry.value)
        if any(isinstance(o, Sequence | ast.Constant) for o in program.values.objects(entry.value)):
            raise CannotFix('"lr_scheduler" takes one scheduler; return two lists for several')
        if not _holds_scheduler(program, entry.value):
            caveats.append("Lightning will now step this scheduler, so it has to follow torch's interface.")
    places = [Slot(entry.value, table, is_alone) for entry in (*adopted, *table.named("lr_scheduler"))]
    found = [schedule for slot in places for schedule in schedules_in(program, hook, slot)]
    if moved and len(found) != 1:
        raise CannotFix(f'move "{moved[0].name}" into the dict of the scheduler that it is for')
    for schedule in found if moved or adopted else ():
        more_edits, more_caveats = _nest_options(program, schedule, moved, "monitor" in renamed.values())
        edits += more_edits
        caveats += more_caveats
    titles = [f'rename "{entry.name}" to "{name}"' for entry, name in renamed.items()]
    titles += ["nest the scheduler's options"] if moved else []
    title = ", ".join(dict.fromkeys(titles))
    fix = schedule_fix(title[0].upper() + title[1:], edits, caveats)
    return heeding_callbacks(program, fix) if moved or adopted else fix


def _nest_options(
    program: Program, schedule: Schedule, moved: list[Entry], gains_monitor: bool
) -> tuple[list[Operation], list[str]]:
    """The edits that move options into the scheduler's dict and add any missing monitor, with caveats."""
    outer = schedule.slot.outer
    assert outer
    if twice := next((entry for entry in moved if schedule.named(entry.name) or gains_monitor), None):
        raise CannotFix(f'keep "{twice.name}" and "monitor" only in the dict of the scheduler')
    is_automatic = not may_be_manual(program, schedule.hook)
    watches = is_automatic and schedule.plateaus
    caveats = _interval_caveats(program, schedule, moved) if is_automatic else []
    if any(entry.name == "reduce_on_plateau" for entry in moved) and not watches:
        raise CannotFix('"reduce_on_plateau" is for a scheduler that takes a metric; remove it')
    new = {}
    is_nested = bool(moved or schedule.options or not schedule.slot.is_alone)
    if is_nested and is_automatic and not schedule.named("monitor") and (watches or moved):
        moved = [entry for entry in outer.entries if entry in moved or entry.name == "monitor"]
    if watches and not (schedule.named("monitor") or outer.named("monitor") or gains_monitor):
        new["monitor"], more = choose_monitor(program, schedule)
        caveats += more
    if is_nested and (new or moved):
        return set_options(program, schedule, new, moved), caveats
    return [add_entries(outer.dicts[0], new)] if new else [], caveats


def _interval_caveats(program: Program, schedule: Schedule, entries: list[Entry]) -> list[str]:
    """What to check once Lightning obeys these entries."""
    changed = {e.name for e in entries if getattr(e.value, "value", None) not in ("epoch", 1)}
    if "interval" not in changed:
        return ['The ignored "frequency" now takes effect.'] if "frequency" in changed else []
    if schedule.plateaus:
        raise CannotFix('a plateau scheduler has no validation key at every step; remove "interval"')
    require_no_other_step(program, schedule)
    if {counts_updates(program, made) for made in schedule.creations} == {Evidence.SHOWN}:
        return []
    return ["It has been stepped once per epoch so far; check that its length suits the new interval."]


def _fix_inner(program: Program, hook: Function, table: Options, entry: Entry) -> Fix:
    """Renames an unknown key of a scheduler's dict."""
    name = _intended_key(program, table, entry, _INNER_KEYS)
    edits = [rename_entry(entry.key, entry.name, name)]
    meant = [Entry(name, entry.key, entry.value)]
    found = (schedule for schedule in schedules(program, hook) if schedule.options == table)
    caveats = [caveat for schedule in found for caveat in _interval_caveats(program, schedule, meant)]
    fix = schedule_fix(f'Rename "{entry.name}" to "{name}"', edits, caveats)
    return heeding_callbacks(program, fix) if name == "interval" else fix


def _fix_interval(value: ast.expr, text: str) -> Fix:
    interval = _INTERVALS.get(text, text)
    if interval not in ("step", "epoch"):
        raise CannotFix('write "step" to step it after every update, or else "epoch"')
    return schedule_fix(f'Write "{interval}"', [Replace(value, quoted(interval, value))])


PASS = Pass(
    NAME,
    hooks,
    _inspect,
    errors=(
        r"Found unsupported keys in the (optimizer configuration|lr scheduler dict)",
        *SCHEDULER_AS_OPTIMIZER,
        r"Unknown configuration for model optimizers",
        r'The lr scheduler dict must have the key "scheduler"',
        r'The "interval" key in lr scheduler dict must be',
    ),
)
