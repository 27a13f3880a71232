"""Hoists a late device move above the optimizer's creation, or above the loading of its state."""

import ast
from collections.abc import Sequence

from codemods.findings import Fix
from codemods.operations import Insert, Move, Replace
from codemods.passes.devices.reordering import depends_on, set_by
from codemods.queries import (
    Program,
    argument,
    arguments,
    backward_slice,
    call_taking,
    calls_in,
    code_of,
    contains,
    dotted,
    flattened,
    is_pure,
    parent,
    read_in,
    scope_of,
    sole_target,
    statement_of,
    statements_before,
)
from codemods.training.devices.hoist_check import HoistCheck
from codemods.training.devices.late_moves import LateMove
from codemods.training.devices.moves import moved_by, moved_variable, receiver_of
from codemods.training.roles import may_be_adagrad, objects_of

_TOPIC = r"(?i)mov(e|ing)|device|gpu|cuda"
_CREATION = "the optimizer's creation"


def hoist_above_optimizer(program: Program, late: LateMove) -> Fix | None:
    return _hoist(program, late, [late.creation], _CREATION)


def hoist_above_loads(program: Program, late: LateMove) -> Fix | None:
    if may_be_adagrad(program, late.constructor):
        return None  # it has state before any is loaded
    return _hoist(program, late, late.loads, "loading the optimizer's state")


def hoist_out_of_call(program: Program, late: LateMove) -> Fix | None:
    """Hoists the move in `wrap(model.cuda())`. A module moves in place, so `wrap(model)` is left."""
    move, outer = late.move, call_taking(late.move)
    if not outer or not isinstance(parent(outer), ast.Assign | ast.Expr) or not _is_plain_move(program, move):
        return None
    if not all(is_pure(node) for node in (outer.func, *arguments(outer)) if node is not move):
        return None
    match _destination(program, late, move, [late.creation]):
        case anchor, []:
            operations = (Insert(anchor, "above", code_of(move)), Replace(move, code_of(receiver_of(move))))
            return Fix(f"Move `{code_of(move)}` ahead of {_CREATION}", operations)
    return None


def _hoist(program: Program, late: LateMove, events: Sequence[ast.AST], what: str) -> Fix | None:
    """Puts the move's statement above all the events, if they run in its block and it is safe."""
    statement = _movable_statement(program, late.move)
    if statement is None or not (destination := _destination(program, late, statement, events)):
        return None
    anchor, dependencies = destination
    moves = [Move(moved, anchor, _TOPIC) for moved in (*dependencies, statement)]
    return Fix(f"Move `{code_of(late.move)}` ahead of {what}", moves)


def _destination(
    program: Program, late: LateMove, hoisted: ast.AST, events: Sequence[ast.AST]
) -> tuple[ast.stmt, list[ast.stmt]] | None:
    """The statement that the hoisted code can go above, and the statements that have to go along."""
    if late.undone_by:
        return None  # state that is made after the move would not follow the weights that leave again
    statement = statement_of(hoisted)
    earlier = statements_before(statement)
    starts = [[i for i, s in enumerate(earlier) if program.calls.reaches(s, event)] for event in events]
    if not starts or not all(starts):
        return None
    top = min(map(min, starts))
    models = objects_of(program.instances, (moved_by(program, call) for call in calls_in(hoisted)))
    can_cross = HoistCheck(program, models, scope_of(statement)).can_cross
    dependencies = _dependencies(program, hoisted, earlier[top:])
    if dependencies is None or not all(can_cross(s) for s in earlier[top:] if s not in dependencies):
        return None
    # On some backends a move makes new parameters, so go above the code that gathers them too.
    given = None if events == late.loads else argument(late.constructor, 0, "params")
    gathering = backward_slice(program, given, opaque=lambda node: isinstance(node, ast.arg)) if given else []
    for above in reversed(earlier[:top]):
        if not any(contains(above, node) for node in gathering) or not can_cross(above):
            break
        if _dependencies(program, hoisted, earlier[top - 1 :]) != dependencies:
            break
        top -= 1
    return earlier[top], dependencies


def _movable_statement(program: Program, move: ast.Call) -> ast.stmt | None:
    """The move's statement if that does nothing else, with any `if` that holds nothing but moves."""
    statement = statement_of(move)
    above = parent(statement)
    if isinstance(above, ast.If) and not above.orelse and is_pure(above.test):
        if all(_only_moves(program, inner) for inner in above.body):
            return above
    return statement if _only_moves(program, statement) else None


def _only_moves(program: Program, statement: ast.stmt) -> bool:
    target, value = sole_target(statement), getattr(statement, "value", None)
    if not (isinstance(statement, ast.Expr) or (target and all(map(dotted, flattened(target))))):
        return False
    return value is not None and all(_is_plain_move(program, move) for move in flattened(value))


def _is_plain_move(program: Program, move: ast.expr) -> bool:
    """Whether it moves a variable, and its arguments have no effects."""
    if not isinstance(move, ast.Call) or not moved_variable(program, move):
        return False
    return all(map(is_pure, arguments(move)))


def _dependencies(program: Program, move: ast.AST, crossed: list[ast.stmt]) -> list[ast.stmt] | None:
    """The plain assignments, such as `device = ...`, that go along; None if anything else is in the way."""
    found: list[ast.stmt] = []
    for statement in reversed(crossed):
        moved = [*found, move]
        if not depends_on(program, moved, statement):
            continue
        value = statement.value if isinstance(statement, ast.Assign | ast.AnnAssign) else None
        is_needed = any(set_by(statement) & read_in(part) for part in moved)
        if not is_needed or value is None or not is_pure(value) or statement is crossed[0]:
            return None
        found.insert(0, statement)
    return found
