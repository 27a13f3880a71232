"""Edits to the options of a Lightning scheduler, and the choice of its monitor."""

import ast
from collections.abc import Mapping

from codemods.findings import CannotFix, place
from codemods.fixes.dict_edits import add_entries, drop_entries
from codemods.fixes.names import quoted
from codemods.operations import Operation, Surround
from codemods.queries import (
    Entry,
    Function,
    Program,
    argument,
    code_of,
    contains,
    default_of,
    dotted,
    file_of,
    has_unpacking,
    is_dict,
    parameters,
    reaching,
    scope_of,
    variables_in,
    written_entries,
)
from codemods.training.lightning.config import Schedule, creations, hooks_sharing, is_plateau, other_reader
from codemods.training.lightning.logs import Logged, validation_logs, words_of
from codemods.training.lightning.modules import modules_using, trainer_options
from codemods.training.metrics.direction import Direction

_STAGE_WORDS = frozenset({"val", "valid", "validation", "eval", "dev", "total", "avg", "mean", "epoch"})


def require_private(program: Program, node: ast.expr) -> None:
    if reader := other_reader(program, node):
        raise CannotFix(f"{place(reader)} reads this value too, and relies on its shape; change both by hand")


def set_options(
    program: Program, schedule: Schedule, new: Mapping[str, str], moved: list[Entry]
) -> list[Operation]:
    """Give the scheduler new options, and others that stand beside the optimizer."""
    home = schedule.options.dicts[0] if schedule.options else schedule.scheduler
    outer = schedule.slot.outer
    for entry in moved:
        assert outer
        if not _reads_the_same(entry.value, outer.dicts[0], home):
            raise CannotFix(f'"{entry.name}" belongs in the dict at {place(home)}; move it there by hand')
        if entry not in (written_entries(outer.dicts[0]) or ()):
            raise CannotFix(
                f'"{entry.name}" is set apart from its dict, at {place(entry.key)}; move it by hand'
            )
    drops = (
        [drop_entries(outer.dicts[0], [entry.name for entry in moved], keeps_comments=True)]
        if outer and moved
        else []
    )
    items = {**{entry.name: code_of(entry.value) for entry in moved}, **new}
    if schedule.options:
        return [add_entries(schedule.options.dicts[0], items), *drops]
    held = program.values.objects(home)
    if any(map(is_dict, held)) or isinstance(home, ast.Starred):
        raise CannotFix(
            f"{place(home)} holds a scheduler or a dict of options by turns; make it a dict always"
        )
    require_private(program, home)
    rest = "".join(f", {quoted(name, home)}: {code}" for name, code in items.items())
    return [Surround(home, f"{{{quoted('scheduler', home)}: ", f"{rest}}}"), *drops]


def _reads_the_same(value: ast.expr, table: ast.expr, at: ast.expr) -> bool:
    if contains(table, at) or isinstance(value, ast.Constant):
        return True
    names = [node for node in variables_in(value) if isinstance(node, ast.Name)]
    variables = [(node, dotted(node) or "") for node in variables_in(value)]
    if scope_of(at) is not scope_of(value):
        return False
    return bool(names) and all(reaching(node, name) == reaching(at, name) for node, name in variables)


def choose_monitor(program: Program, hook: Function, schedule: Schedule) -> tuple[str, list[str]]:
    """The code for the key, and any doubts about it."""
    plateaus = [made for made in creations(program, schedule.scheduler) if is_plateau(program, made)]
    modes = {_mode(program, made) for made in plateaus}
    if len(modes) != 1:
        raise CannotFix('the schedulers differ in `mode`; give each its own "monitor"')
    mode = modes.pop()
    modules = list(
        dict.fromkeys(
            cls for h in (hook, *hooks_sharing(program, schedule)) for cls in modules_using(program, h)
        )
    )
    _require_validation_each_epoch(program, schedule, modules)
    logs = {cls: validation_logs(program, cls) for cls in modules}
    # A base class that logs nothing leaves validation to its subclasses.
    concrete = [cls for cls in modules if logs[cls] or not program.classes.descendants(cls)] or modules
    choices = [_choose(cls, logs[cls], mode) for cls in concrete]
    if len({key for key, _ in choices}) > 1:
        raise CannotFix('the modules that share this code log different keys; let each name its "monitor"')
    doubts = [doubt for _, found in choices for doubt in found]
    doubts += [doubt for cls in concrete for doubt in _loader_doubts(program, cls)]
    return quoted(choices[0][0], schedule.scheduler), list(dict.fromkeys(doubts))


def _mode(program: Program, plateau: ast.Call) -> Direction:
    given = argument(plateau, 1, "mode")
    if given is None and not has_unpacking(plateau) and not program.calls.links(plateau):
        return Direction.FALLS
    mode = getattr(program.values.constant(given), "value", None) if given else None
    if mode not in ("min", "max"):
        raise CannotFix('the scheduler\'s `mode` is not known here; add a "monitor" that fits it')
    return Direction(mode)


def _require_validation_each_epoch(program: Program, schedule: Schedule, modules: list[ast.ClassDef]) -> None:
    for entry in schedule.named("interval"):
        if getattr(program.values.constant(entry.value), "value", None) != "epoch":
            raise CannotFix(
                'no validation key exists yet at the first step; use "interval": "epoch" to watch one'
            )
    for given in trainer_options(program, "check_val_every_n_epoch"):
        is_ours = any(cls.name in file_of(given).text for cls in modules)
        is_each = getattr(program.values.constant(given), "value", None) == 1
        if is_ours and not is_each and not schedule.named("frequency"):
            raise CannotFix(
                f'{place(given)} skips validation in some epochs; add a "monitor" and a "frequency"'
            )


def _choose(cls: ast.ClassDef, logs: list[Logged], mode: Direction) -> tuple[str, list[str]]:
    ways = {log.key: log.direction for log in logs if log.key}
    fitting = [key for key, way in ways.items() if way is mode]
    unclear = [key for key, way in ways.items() if way is None]
    has_hidden = any(log.key is None for log in logs)
    losses = [key for key in fitting if set(words_of(key)) - _STAGE_WORDS == {"loss"}]
    candidates = losses or fitting or ([] if has_hidden else unclear)
    if len(candidates) > 1:
        raise CannotFix(f'`{cls.name}` logs {_listed(fitting or unclear)}; name one as the "monitor"')
    if not candidates:
        what = (
            f'no validation key that is known to fit `mode="{mode.value}"`' if logs else "no validation key"
        )
        raise CannotFix(f'`{cls.name}` logs {what}; name a logged key as the "monitor"')
    key, doubts = candidates[0], []
    if not fitting:
        doubts.append(f'Check that `{key}` fits `mode="{mode.value}"`.')
    elif len(fitting) > 1 or (not losses and (unclear or has_hidden)):
        doubts.append(f"Other validation keys may fit as well as `{key}`.")
    if all(log.is_conditional for log in logs if log.key == key):
        doubts.append(f"`{key}` is logged under a condition, and has to be there after every epoch.")
    return key, doubts


def _listed(keys: list[str]) -> str:
    return " and ".join(f"`{key}`" for key in keys)


def _loader_doubts(program: Program, cls: ast.ClassDef) -> list[str]:
    """With several validation loaders Lightning appends the loader's index to each key."""
    for step in program.classes.declared(program.classes.lineage(cls), "validation_step"):
        for index in parameters(step)[3:4] if isinstance(step, Function) else ():
            if default_of(index) is None:
                raise CannotFix('each validation loader logs a key of its own; name one as the "monitor"')
            return ["With several validation loaders the key needs a suffix such as `/dataloader_idx_0`."]
    return []
