"""Repairs a late device move: hoists it above the optimizer, or reloads the optimizer's state after it."""

import ast
from collections.abc import Sequence
from itertools import combinations

from codemods.findings import CannotFix, Fix, place
from codemods.fixes.names import variable_holding
from codemods.fixes.reordering import depends_on, set_by
from codemods.operations import Insert, Move, Replace
from codemods.queries import (
    Origin,
    Program,
    argument,
    arguments,
    assigned_in,
    attribute_on,
    backward_slice,
    call_taking,
    callers_around,
    calls_in,
    code_of,
    contains,
    dotted,
    enclosing_loops,
    flattened,
    flow_from,
    in_opposite_branches,
    is_load,
    is_none,
    is_pure,
    known_at,
    last_name,
    parent,
    reaching,
    read_in,
    receiver_of,
    scope_of,
    sole_target,
    statement_of,
    statements_after,
    statements_before,
    uses_after_escape,
    variables_in,
)
from codemods.training.devices.hoist_check import HoistCheck
from codemods.training.devices.late_moves import LateMove, undone_by
from codemods.training.devices.moves import moved_by, moved_variable
from codemods.training.devices.undoing_moves import are_separate_parts
from codemods.training.models.usage import parameter_owners
from codemods.training.roles import may_be_adagrad, objects_of, update_calls

_TOPIC = r"(?i)mov(e|ing)|device|gpu|cuda"
_CREATION = "the optimizer's creation"


def hoist_above_optimizer(program: Program, late: LateMove) -> Fix | None:
    return _hoist(program, late, [late.creation], _CREATION)


def repair_stranded_state(program: Program, late: LateMove) -> Fix:
    """Hoists the move as far as is safe, or else reloads the state after it."""
    owners = parameter_owners(program, late.constructor)
    later = undone_by(program, late)
    for away in later:
        if not owners or not all(are_separate_parts(program, owner, receiver_of(away)) for owner in owners):
            raise CannotFix(
                f"{place(later[0])} moves weights again; set the optimizer up after the last move"
            )
    loads = () if may_be_adagrad(program, late.constructor) else late.loads  # it has state before any load
    return (
        hoist_above_optimizer(program, late)
        or _hoist_out_of_call(program, late)
        or _hoist(program, late, loads, "loading the optimizer's state")
        or _reload_state(program, late)
    )


def _hoist_out_of_call(program: Program, late: LateMove) -> Fix | None:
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
    if _may_be_undone(program, late):
        return None  # state that is made after the move would not follow the weights that leave again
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


def _may_be_undone(program: Program, late: LateMove) -> bool:
    try:
        return bool(undone_by(program, late))
    except CannotFix:
        return True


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


def _reload_state(program: Program, late: LateMove) -> Fix:
    members = map(attribute_on, flow_from(program, late.constructor).found)
    for groups in (*members, *uses_after_escape(program, late.constructor, "param_groups")):
        if groups and groups.attr == "param_groups" and _is_in_assignment(groups):
            raise CannotFix(
                f"the move cannot run earlier, and reloading would orphan the group kept at {place(groups)}"
            )
    updates = update_calls(program, late.constructor)
    for at in reversed((*late.stack, late.move)):
        loops = [loop for loop in enclosing_loops(at) if not program.calls.reaches(loop, late.constructor)]
        statement = loops[-1] if loops else statement_of(at)
        if _is_in_training_loop(program, statement, updates):
            raise CannotFix(
                "the move is part of the training loop; move the model once, before the state is loaded"
            )
        name = variable_holding(program, statement, lambda held: late.optimizer in held, program.instances)
        name = name or _name_read_after(program, statement, late.optimizer)
        if name and not isinstance(statement, ast.Return | ast.If | ast.With):
            code = f"{name}.load_state_dict({name}.state_dict())"
            if any(map(is_none, program.values.origins_at(name, statement))):
                code = f"if {name} is not None:\n\t{code}"
            note = "The move cannot safely run earlier. Loading casts the state to each parameter's device."
            reload = Insert(statement, "after", code)
            return Fix("Reload the optimizer's state after the move", [reload], notes=[note])
    raise CannotFix(
        "the move cannot safely run earlier, and the optimizer is not at hand there to reload its state"
    )


def _name_read_after(program: Program, statement: ast.stmt, optimizer: Origin) -> str | None:
    """A name for the optimizer that the code takes to be bound here, as after an `elif` with no `else`."""
    later = statements_after(statement)
    for read in (variable for each in later for variable in variables_in(each) if is_load(variable)):
        if optimizer in program.instances.objects(read) and known_at(read) == known_at(statement):
            if not any(dotted(read) in assigned_in(each) for each in later):
                # Under a lone `if`, it is left out on purpose: for evaluation, say, with no rounds to train.
                stores = reaching(read, last_name(read)).binders
                is_chosen = any(in_opposite_branches(*pair) for pair in combinations(stores, 2))
                return read.id if isinstance(read, ast.Name) and is_chosen else None
    return None


def _is_in_training_loop(program: Program, statement: ast.stmt, updates: list[ast.Call]) -> bool:
    """Whether the statement runs an update, or its function runs one and may be called repeatedly."""
    callers = callers_around(program, statement)
    is_one_step = any(scope_of(call) is scope_of(statement) and not enclosing_loops(call) for call in updates)
    if is_one_step and (callers.gaps or any(enclosing_loops(link.call) for link in callers.found)):
        return True
    return program.calls.runs(statement, updates.__contains__)


def _is_in_assignment(groups: ast.expr) -> bool:
    above = parent(groups)
    return isinstance(parent(above) if isinstance(above, ast.Subscript) else above, ast.Assign)
