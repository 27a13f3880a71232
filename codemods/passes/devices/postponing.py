"""Moves the statements that build an optimizer below a replacement of its model or of a layer."""

import ast
from typing import NamedTuple

from codemods.findings import CannotFix, place
from codemods.operations import Move
from codemods.queries import (
    Program,
    assigned_in,
    block_of,
    calls_in,
    changed_in,
    comprehension_binder,
    contains,
    dotted,
    enclosing_loops,
    executed,
    is_load,
    last_name,
    leaves_block,
    parent,
    read_in,
    receiver,
    statement_in,
    without_definitions,
)
from codemods.training.devices.moves import moved_variable
from codemods.training.models.replacements import Replacement
from codemods.training.models.usage import PARAMETER_METHODS, parameter_sources
from codemods.training.roles import is_optimizer, scheduler_kind

ADVICE = "build a new optimizer and scheduler after the replacement"
_TOPIC = r"(?i)optim|schedul|param|decay"


class Postponement(NamedTuple):
    moves: list[Move]
    crossed: list[ast.stmt]
    """The statements that the optimizer moves past."""
    earlier: list[ast.stmt]
    """The statements of the same block that precede all of those."""


def postpone(program: Program, optimizer: ast.Call, replacement: Replacement) -> Postponement:
    """Plans the moves, or raises CannotFix if they may change more than which weights are trained."""
    building, model = replacement.building, replacement.model
    # An `if` that chooses the optimizer moves as a whole.
    while not (last := statement_in(block_of(building), replacement.statement)):
        if not isinstance(choice := parent(building), ast.If):
            break
        building = choice
    if last is None or enclosing_loops(replacement.statement) != enclosing_loops(building):
        raise CannotFix(f"the replacement is in a loop or in another block; {ADVICE}")
    block = block_of(building)
    end = block.index(last) + 1
    while end < len(block) and moved_variable(program, _value_of(block[end])) == model:
        end += 1
    moved = _statements_to_move(program, optimizer, building, model, block[:end])
    if last in moved:
        raise CannotFix(f"the optimizer cannot move below {place(last)}; {ADVICE}")
    start = block.index(moved[0])
    crossed = [statement for statement in block[start:end] if statement not in moved]
    for statement in without_definitions(crossed):
        passing = [earlier for earlier in moved if earlier.lineno <= statement.lineno]
        if _is_in_the_way(program, statement, passing, model):
            raise CannotFix(f"the optimizer cannot move below {place(statement)}; {ADVICE}")
    moves = [
        Move(s, block[end], _TOPIC) if block[end:] else Move(s, block[-1], _TOPIC, "after") for s in moved
    ]
    return Postponement(moves, crossed, block[:start])


def _value_of(statement: ast.stmt) -> ast.AST:
    return getattr(statement, "value", None) or statement


def _statements_to_move(
    program: Program, optimizer: ast.Call, building: ast.stmt, model: str, block: list[ast.stmt]
) -> list[ast.stmt]:
    """The statements that gather the parameters, build the optimizer, and build schedulers on it."""
    sources = parameter_sources(program, optimizer)
    gatherings = [node for node in sources if receiver(node, *PARAMETER_METHODS)]
    found: list[ast.stmt] = []
    for statement in without_definitions(block):
        read = read_in(statement)
        gathers = model in read and program.calls.runs(statement, gatherings.__contains__)
        if gathers or statement is building or any(assigned_in(moved) & read for moved in found):
            if not _is_movable(program, statement, building, sources):
                raise CannotFix(f"{place(statement)} uses the old optimizer or weights; {ADVICE}")
            if model in assigned_in(statement):
                raise CannotFix(f"{place(statement)} makes the model too; {ADVICE}")
            found.append(statement)
    if not all(any(program.calls.reaches(s, node) for s in found) for node in gatherings):
        raise CannotFix(f"the parameters are gathered in another block; {ADVICE}")
    return found


def _is_movable(program: Program, statement: ast.stmt, building: ast.stmt, sources: list[ast.AST]) -> bool:
    """Whether the statement only gathers parameters, builds an optimizer or scheduler, prints or raises."""
    match statement:
        case ast.If(body=body, orelse=orelse):
            return all(_is_movable(program, inner, building, sources) for inner in body + orelse)
        case ast.Assign(value=value) | ast.AnnAssign(value=value) if value:
            made = program.values.objects(value)
            builds = not made or any(scheduler_kind(program, o) or is_optimizer(program, o) for o in made)
            return builds or statement is building or any(contains(statement, s) for s in sources)
        case ast.Expr(value=value):
            return last_name(value) in ("print", "info") and not program.calls.functions_run_by(statement)
    return isinstance(statement, ast.Raise)


def _is_in_the_way(program: Program, statement: ast.stmt, passing: list[ast.stmt], model: str) -> bool:
    """Whether it may change what the passing statements read, other than the model, or use what they make."""
    nodes = (node for moved in passing for node in ast.walk(moved))
    local = {
        last_name(node)
        for node in nodes
        if isinstance(node, ast.arg) or (isinstance(node, ast.Name) and comprehension_binder(node.id, node))
    }
    made = {name for moved in passing for name in assigned_in(moved) if name.partition(".")[0] not in local}
    needed = {
        name
        for moved in passing
        for name in read_in(moved)
        if name.partition(".")[0] not in local and not f"{name}.".startswith(f"{model}.")
    }
    callees = program.calls.functions_run_by(statement)
    updated = (receiver(call, "update", "append", "extend", "pop") for call in calls_in(statement))
    changed = changed_in(statement) | {dotted(container) for container in updated if container}
    changed |= {name for callee in callees for name in assigned_in(callee) if "." in name}
    endings = {name.rpartition(".")[2] for name in made}
    is_used_by_callee = any(
        last_name(node) in endings and isinstance(node, ast.Name | ast.Attribute) and is_load(node)
        for callee in callees
        for node in executed(callee)
    )
    return bool(changed & (needed | made)) or is_used_by_callee or leaves_block(statement)
