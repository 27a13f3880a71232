"""Edits to the options of a Lightning scheduler, and the preconditions that the passes share."""

import ast
import re
from collections.abc import Mapping, Sequence

from codemods.findings import CannotFix, place
from codemods.fixes.dict_edits import add_entries, drop_entries
from codemods.fixes.names import quoted
from codemods.fixes.same_value import has_same_value
from codemods.fixes.stepping.evaluated import require_no_evaluated_step
from codemods.operations import Operation, Surround
from codemods.passes.lightning.callbacks import unknown_callbacks
from codemods.queries import (
    Entry,
    Function,
    Program,
    code_of,
    contains,
    is_dict,
    last_name,
    require_no_escape,
    scope_of,
    written_entries,
)
from codemods.training.lightning.config import Schedule, other_reader
from codemods.training.lightning.modules import modules_using, stepped_by_hand

_NAMES_STEPPING = re.compile(r"Step|Sched|Warm[uU]p")
_RUNS_IN_TRAINING = re.compile(r"on_|training_|optimizer_")
_STEPS_TOO = "steps the scheduler, and Lightning would too; keep one of the two"


def require_no_other_step(program: Program, schedule: Schedule, complaint: str = _STEPS_TOO) -> None:
    """Nothing, or raises CannotFix if anything but Lightning may step the scheduler."""
    if step := stepped_by_hand(program, schedule.hook, schedule.scheduler):
        raise CannotFix(f"{place(step)} {complaint}")
    for made in schedule.creations:
        require_no_escape(program, made, "the scheduler", "step it")
    classes = (
        cls for module in modules_using(program, schedule.hook) for cls in program.classes.lineage(module)
    )
    hooks = [
        f for cls in classes for f in cls.body if isinstance(f, Function) and _RUNS_IN_TRAINING.match(f.name)
    ]
    require_no_evaluated_step(program, hooks)
    for callback in unknown_callbacks(program):
        if _NAMES_STEPPING.search(last_name(callback)):
            raise CannotFix(f"the callback at {place(callback)} cannot be seen into, and may step it too")


def require_private(program: Program, node: ast.expr) -> None:
    """Nothing, or raises CannotFix if code other than Lightning relies on the shape of the value."""
    if reader := other_reader(program, node):
        raise CannotFix(f"{place(reader)} reads this value too, and relies on its shape; change both by hand")


def set_options(
    program: Program, schedule: Schedule, new: Mapping[str, str], moved: Sequence[Entry] = ()
) -> list[Operation]:
    """The edits that give the scheduler new options, and the `moved` ones that stand beside the optimizer."""
    home = schedule.options.dicts[0] if schedule.options else schedule.scheduler
    outer = schedule.slot.outer
    drops = [_take_out(outer.dicts[0], moved, home)] if outer and moved else []
    items = {**{entry.name: code_of(entry.value) for entry in moved}, **new}
    if schedule.options:
        return [add_entries(schedule.options.dicts[0], items), *drops]
    if any(map(is_dict, program.values.objects(home))) or isinstance(home, ast.Starred):
        raise CannotFix(
            f"{place(home)} holds a scheduler or a dict of options by turns; make it a dict always"
        )
    require_private(program, home)
    rest = "".join(f", {quoted(name, home)}: {code}" for name, code in items.items())
    return [Surround(home, f"{{{quoted('scheduler', home)}: ", f"{rest}}}"), *drops]


def _take_out(table: ast.Dict | ast.Call, entries: Sequence[Entry], destination: ast.expr) -> Operation:
    for entry in entries:
        is_near = isinstance(entry.value, ast.Constant) or scope_of(entry.value) is scope_of(destination)
        if not contains(table, destination) and not (is_near and has_same_value(entry.value, destination)):
            raise CannotFix(
                f'"{entry.name}" belongs in the dict at {place(destination)}; move it there by hand'
            )
        if entry not in (written_entries(table) or ()):
            raise CannotFix(
                f'"{entry.name}" is set apart from its dict, at {place(entry.key)}; move it by hand'
            )
    return drop_entries(table, [entry.name for entry in entries], keeps_comments=True)
