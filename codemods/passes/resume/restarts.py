"""Finds a scheduler or a scaler that starts afresh although its optimizer and the count of epochs go on."""

import ast
from collections.abc import Collection
from dataclasses import dataclass

from codemods.findings import CannotFix
from codemods.passes.resume.provenance import comes_from_checkpoint
from codemods.queries import (
    Loop,
    Origin,
    Program,
    argument,
    arguments,
    attribute_on,
    block_of,
    call_of,
    call_taking,
    callers_around,
    calls_in,
    class_of_method,
    code_of,
    conditions_of,
    dotted,
    executed,
    flow_from,
    is_load,
    is_only_looked_at,
    is_within,
    item_writes_by,
    last_name,
    nodes_after,
    position,
    receiver,
    receiver_of,
    scope_of,
    statement_of,
    variables_in,
)
from codemods.training import catalogue
from codemods.training.loops.levels import all_nestings, bound_of
from codemods.training.roles import holds_only, objects_of, updates_of
from codemods.training.schedules.schedulers import members_used, prepare_calls


@dataclass(frozen=True)
class Restart:
    """An object with state of its own, and the optimizer that is resumed without it."""

    made: tuple[ast.Call, ...]
    """The calls that may make the object, as the branches of an `if` do."""
    steps: tuple[ast.Call, ...]
    optimizers: frozenset[Origin]
    instances: frozenset[Origin]
    """As `optimizers`, with those of one factory told apart."""
    loads: tuple[ast.Call, ...]
    """The optimizer's `load_state_dict` calls after which training goes on."""
    saves: tuple[ast.Call, ...]
    """The optimizer's `state_dict` calls."""
    loops: tuple[Loop, ...]
    """The loops around the updates that go on from where the checkpoint was written."""


def may_resume(program: Program) -> bool:
    return program.snapshot.mentions(".load_state_dict(")


def alternatives(program: Program, creation: ast.Call) -> list[ast.Call]:
    """The calls whose results are used where this one's is. Empty if anything else may be used there."""
    held = objects_of(
        program.values, (use for use in flow_from(program, creation).found if attribute_on(use))
    )
    calls = [origin for origin in held if isinstance(origin, ast.Call)]
    return sorted(calls, key=position) if len(calls) == len(held) else []


def restart_of(
    program: Program, made: list[ast.Call], given: Collection[ast.expr], members: Collection[str], word: str
) -> Restart | None:
    """The restart, if only these members of the object are used. `given` has the reads of its optimizer.

    `word` is in the name of such an object.
    """
    optimizers = objects_of(program.values, given)
    instances = objects_of(program.instances, given)

    def calls(method: str) -> list[ast.Call]:
        found = filter(None, map(call_of, members_used(program, optimizers, method)))
        return [call for call in found if instances & program.instances.objects(receiver_of(call))]

    loads, saves = calls("load_state_dict"), calls("state_dict")
    if not loads or not saves or not all(_is_left_alone(program, call, members) for call in made):
        return None
    steps = tuple(calls_from_outside(program, made, "step"))
    nests = all_nestings(program, updates_of(program, optimizers), made[0])
    around = dict.fromkeys(level.loop for nest in nests for level in nest.levels)
    if any(program.calls.reaches(loop, call) for loop in around for call in made):
        return None  # it starts again in every run
    loops = tuple(loop for loop in around if _goes_on(program, loop, loads))
    loads = [load for load in loads if loops and _resumes(program, load, made, steps, around)]
    if not loads or any(_may_be_restored(program, load, word) for load in loads):
        return None
    settings = [value for call in made for value in arguments(call) if value not in given]
    classes = [cls for call in made for cls in program.classes.instance_lineage(call)]
    on_resume = [s for load in loads if conditions_of(load) for s in block_of(statement_of(load))]
    is_remade = len(made) > 1 and any(is_within(call, on_resume) for call in made)
    if is_remade or comes_from_checkpoint(program, [*settings, *classes], loads, optimizers):
        return None  # it is set up for the rest of the run
    return Restart(
        tuple(made), steps, frozenset(optimizers), frozenset(instances), tuple(loads), tuple(saves), loops
    )


def _is_left_alone(program: Program, creation: ast.Call, members: Collection[str]) -> bool:
    """Whether nothing may put the object where it was: it is never changed, pickled or handed on."""
    flow = flow_from(program, creation)
    is_lost = any(not _is_in_scheduler(program, gap.at) for gap in flow.gaps)
    if is_lost or (prepare_calls(flow.bindings) and program.snapshot.has_text(".load_state(")):
        return False
    for use in flow.found:
        if member := attribute_on(use):
            is_read = is_load(member) and (member.attr in members or _reads_setting(member))
            if not is_read and not _is_in_scheduler(program, use):
                return False
            if member.attr == "load_state_dict" and callers_around(program, use).found:
                return False  # its wrapper is loaded
        elif call_taking(use) and not is_only_looked_at(use):
            return False
    return True


def _reads_setting(member: ast.Attribute) -> bool:
    is_changed = call_of(member) or attribute_on(member) or item_writes_by(member)
    return not is_changed and member.attr not in ("__dict__", "load_state_dict")


def calls_from_outside(program: Program, made: Collection[ast.Call], method: str) -> list[ast.Call]:
    """The calls of the object's method, other than those that its wrapper makes."""
    calls = filter(None, map(call_of, members_used(program, made, method)))
    return [call for call in calls if not _is_in_scheduler(program, call)]


def _is_in_scheduler(program: Program, node: ast.AST) -> bool:
    """Whether it is in a scheduler's class. What a wrapper does to its inner one is part of its own work."""
    owner = class_of_method(scope_of(node))
    return owner is not None and bool(program.classes.external_bases(owner) & catalogue.SCHEDULER_BASES)


def starts_of(program: Program, loop: Loop) -> list[ast.expr]:
    """What tells where the loop begins: `start` in `range(start, stop)`, or the counters of a `while`."""
    if isinstance(loop, ast.While):
        counters = {dotted(node.target) for node in executed(loop) if isinstance(node, ast.AugAssign)}
        tests = [
            loop.test,
            *(c.test for n in executed(loop) if isinstance(n, ast.Break) for c in conditions_of(n, loop)),
        ]
        reads = [read for test in tests for read in variables_in(test) if dotted(read) in counters]
        return [*reads, *([loop.test.left] if isinstance(loop.test, ast.Compare) else [])]
    wrapped = loop.iter.args[:1] if isinstance(loop.iter, ast.Call) else []  # as by `enumerate` or `tqdm`
    held = (rounds for part in (loop.iter, *wrapped) for rounds in program.values.nodes(part))
    calls = dict.fromkeys(call for rounds in held for call in calls_in(rounds))
    return [start for call in calls if (start := _first_number(call))]


def _first_number(call: ast.Call) -> ast.expr | None:
    match last_name(call):
        case "range" | "trange" if len(call.args) > 1:
            return call.args[0]
        case "count":
            return argument(call, 0, "start")
    return argument(call, 1, "start") if last_name(call) == "enumerate" else None


def _goes_on(program: Program, loop: Loop, loads: Collection[ast.Call]) -> bool:
    """Whether its start comes from a checkpoint, and its end does not: `range(n, n + 9)` is a new run."""
    starts = starts_of(program, loop)
    ranges = (call for call in map(call_taking, starts) if call and last_name(call) in ("range", "trange"))
    ends = [*filter(None, [bound_of(program, loop)]), *(call.args[1] for call in ranges if call.args[1:])]
    return comes_from_checkpoint(program, starts, loads) and not comes_from_checkpoint(program, ends, loads)


def _resumes(
    program: Program,
    load: ast.Call,
    made: list[ast.Call],
    steps: Collection[ast.Call],
    loops: Collection[Loop],
) -> bool:
    """Whether the load comes before training with the object, and is no rollback in the midst of it."""
    if any(program.calls.reaches(loop, load) for loop in loops):
        return False
    try:
        meets = any(follows(program, call, [load]) for call in made) or follows(program, load, made)
        return meets and follows(program, load, steps)
    except CannotFix:
        return False


def follows(
    program: Program, start: ast.AST, later: Collection[ast.AST], until: Collection[Origin] = ()
) -> bool:
    """Whether one of the later nodes can run after the start, with none of `until` in between."""
    return bool(nodes_after(program, start, wanted=later.__contains__, until=until.__contains__))


def _may_be_restored(program: Program, load: ast.Call, word: str) -> bool:
    """Whether something with such a name, which cannot be traced, loads a state in the same function."""
    loaders = (receiver(call, "load_state_dict") for call in calls_in(scope_of(load)))
    named = (loader for loader in loaders if loader and word in code_of(loader).lower())
    return any(not holds_only(program, loader, lambda _, o: isinstance(o, ast.Call)) for loader in named)
