"""What Lightning makes of the value that `configure_optimizers` returns."""

import ast
import difflib
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from codemods.analysis.answers import Cause
from codemods.analysis.local.conditions import known_at
from codemods.analysis.local.containers import Entry, is_dict
from codemods.analysis.local.scopes import class_of_self, parameters, scope_of
from codemods.analysis.local.syntax import (
    Function,
    Sequence,
    attribute_on,
    call_of,
    call_taking,
    dotted,
    is_load,
    is_none,
    last_name,
    read_in,
    returned_values,
)
from codemods.analysis.memory import remembered
from codemods.analysis.program import Program
from codemods.analysis.values.dicts import Options, table_of
from codemods.analysis.values.uses import flow_from
from codemods.source.file import parent
from codemods.training.lightning.modules import hooks
from codemods.training.roles import scheduler_kind

_SYNONYMS = {"scheduler": "lr_scheduler", "freq": "frequency", "metric": "monitor"}
_HARMLESS_CALLS = frozenset({"append", "print", "len", "isinstance"})


@dataclass(frozen=True)
class Slot:
    """An expression that Lightning takes for a scheduler or for a dict that configures one."""

    node: ast.expr
    outer: Options | None
    """The dict with the optimizer, if the slot is in one."""
    is_alone: bool
    """That dict is the whole result, the only shape in which its own "monitor" counts."""


@dataclass(frozen=True)
class Schedule:
    slot: Slot
    options: Options | None
    """None for a bare scheduler."""
    scheduler: ast.expr

    def named(self, name: str) -> list[Entry]:
        return self.options.named(name) if self.options else []

    def has_slip_for(self, name: str) -> bool:
        tables = filter(None, (self.options, self.slot.outer))
        return any(e.name != name and key_like(e.name, [name]) for table in tables for e in table.entries)


def key_like(name: str, keys: Collection[str]) -> str | None:
    """The key that the name is, or is a slip for."""
    found = difflib.get_close_matches(name.lower(), keys, 1, 0.8) or [_SYNONYMS.get(name, "")]
    return found[0] if found[0] in keys else None


def _items(program: Program, container: ast.AST) -> list[ast.expr]:
    """What a list is written with, and what is appended to it."""
    if not isinstance(container, Sequence | ast.ListComp):
        return []
    calls = (call_of(attribute_on(use)) for use in flow_from(program, container).found)
    appended = [given for call in calls if call and last_name(call) == "append" for given in call.args]
    return [*(container.elts if isinstance(container, Sequence) else [container.elt]), *appended]


def results(program: Program, hook: Function) -> list[ast.AST]:
    return list(dict.fromkeys(o for value in returned_values(hook) for o in program.values.nodes(value)))


def outer_tables(program: Program, hook: Function) -> Iterator[tuple[Options, bool]]:
    """The dicts that hold an optimizer, each with whether it is the whole result."""
    for result in results(program, hook):
        items = [program.values.nodes(item) for item in _items(program, result)]
        listed = [o for held in items for o in held] if all(any(map(is_dict, held)) for held in items) else []
        for origin in (result, *listed):
            if table := table_of(program, origin):
                yield table, origin is result


def slots(program: Program, hook: Function) -> Iterator[Slot]:
    for table, is_alone in outer_tables(program, hook):
        yield from (Slot(entry.value, table, is_alone) for entry in table.named("lr_scheduler"))
    for result in results(program, hook):
        match result:
            case ast.Tuple(elts=[first, second]) | ast.List(elts=[first, second]) if is_list(program, first):
                lists = program.values.nodes(second) if is_list(program, second) else None
                items = [second] if lists is None else [i for found in lists for i in _items(program, found)]
                yield from (Slot(item, None, False) for item in items)


def is_list(program: Program, node: ast.expr) -> bool:
    return any(isinstance(origin, ast.List | ast.ListComp) for origin in program.values.objects(node))


def schedules_in(program: Program, slot: Slot) -> Iterator[Schedule]:
    origins = program.values.nodes(slot.node)
    if not all(map(is_dict, origins)):
        yield Schedule(slot, None, slot.node)
    for table in filter(None, (table_of(program, origin) for origin in origins)):
        yield from (Schedule(slot, table, entry.value) for entry in table.named("scheduler"))


@remembered
def schedules(program: Program, hook: Function) -> list[Schedule]:
    return [schedule for slot in slots(program, hook) for schedule in schedules_in(program, slot)]


def hooks_sharing(program: Program, schedule: Schedule) -> list[Function]:
    """A helper may build the result for several modules."""
    return [
        hook
        for hook in hooks(program)
        if any(other.scheduler is schedule.scheduler for other in schedules(program, hook))
    ]


def creations(program: Program, scheduler: ast.expr) -> list[ast.Call]:
    """The known schedulers that the expression may hold."""
    return [
        o for o in program.values.nodes(scheduler) if isinstance(o, ast.Call) and scheduler_kind(program, o)
    ]


def is_plateau(program: Program, creation: ast.Call) -> bool:
    kind = scheduler_kind(program, creation) or ""
    return kind.endswith(("ReduceLROnPlateau", "get_reduce_on_plateau_schedule"))


def surely_arrives(program: Program, hook: Function, schedule: Schedule, creation: ast.Call) -> bool:
    """Of several kinds of scheduler, a test or a factory's argument may keep this one from the slot."""
    if program.values.objects(schedule.scheduler) == {creation} and not known_at(schedule.scheduler):
        return True
    others = (
        other.scheduler for other in schedules(program, hook) if other.scheduler is not schedule.scheduler
    )
    if any(creation in program.values.objects(other) for other in others):
        return program.values.objects(schedule.scheduler) == {creation}
    factory = scope_of(creation)
    if factory is hook or not isinstance(factory, Function) or not known_at(creation):
        return True
    tested = {name for condition in known_at(creation) for name in read_in(condition.test)}
    deciding = [parameter for parameter in parameters(factory) if parameter.arg in tested]
    callers = program.calls.callers(factory).found
    given = (link.argument_for(p) for link in callers for p in deciding if not class_of_self(p))
    is_only = len(callers) == 1 and not program.calls.callers(factory).gaps
    return is_only and not any(g is None or isinstance(g, ast.Constant) for g in given)


def may_be_none(program: Program, node: ast.expr) -> bool:
    is_tested = any(dotted(node) in read_in(condition.test) for condition in known_at(node))
    return not is_tested and any(map(is_none, program.values.origins(node)))


def other_reader(program: Program, node: ast.expr) -> ast.AST | None:
    """Where code other than Lightning gets hold of what stands here, and so relies on its shape."""
    flow = flow_from(program, node)
    for use in flow.found:
        if last_name(call_taking(use)) not in _HARMLESS_CALLS:
            return use
    for hook in hooks(program):
        takers = (link.call for link in program.calls.callers(hook).found)
        is_returned = any(parent(end) in _returns(hook) for end in flow.escapes) or scope_of(node) is hook
        taker = next((call for call in takers if not isinstance(parent(call), ast.Return)), None)
        if taker and is_returned:
            return taker
        # Lightning's own call is out of sight too, so a module that is merely handed on does not count.
        lookups = (gap.at for gap in program.calls.callers(hook).gaps if gap.cause is Cause.LOOKUP_BY_NAME)
        if is_returned and (lookup := next(lookups, None)):
            return lookup
    lost = (end for end in flow.escapes if is_load(end) and not isinstance(parent(end), ast.Return))
    return next(lost, None)


def _returns(hook: Function) -> list[ast.AST | None]:
    return [parent(value) for value in returned_values(hook)]
