"""The repairs for a late device move: hoist it, or bring the optimizer's state after it."""

import ast
from collections.abc import Sequence

from codemods.findings import CannotFix, Fix, place
from codemods.fixes.names import variable_holding
from codemods.operations import Insert, Move, Operation, Replace
from codemods.queries import (
    Function,
    Program,
    argument,
    arguments,
    assigned_in,
    attribute_on,
    block_of,
    call_of,
    call_taking,
    calls_in,
    class_of_self,
    code_of,
    contains,
    dotted,
    enclosing_loops,
    executed,
    flattened,
    flow_from,
    imported_as,
    ingredients,
    is_load,
    is_none,
    is_pure,
    last_name,
    parent,
    read_in,
    scope_of,
    sole_target,
    statement_of,
    stray_members,
)
from codemods.training.devices.hoisting import Crossing
from codemods.training.devices.late_moves import LateMove, made_at
from codemods.training.models.usage import moved_by
from codemods.training.roles import may_be_adagrad, updates_of

_TOPIC = r"(?i)mov(e|ing)|device|gpu|cuda"


def hoist_above_optimizer(program: Program, late: LateMove) -> Fix | None:
    operations = _hoist(program, late, [made_at(late.optimizer) or late.constructor])
    return (
        Fix(f"Move `{code_of(late.move)}` ahead of the optimizer's creation", operations)
        if operations
        else None
    )


def rescue_state(program: Program, late: LateMove) -> Fix:
    if not late.keeps_own_weights:
        raise CannotFix(
            f"{place(late.undone_by[0])} moves weights again; set the optimizer up after the last move"
        )
    if fix := hoist_above_optimizer(program, late) or _hoist_out_of_call(program, late):
        return fix
    has_state_from_the_start = may_be_adagrad(program, late.constructor)
    if not has_state_from_the_start and (operations := _hoist(program, late, late.loads)):
        return Fix(f"Move `{code_of(late.move)}` ahead of loading the optimizer's state", operations)
    return _reload_state(program, late)


def _hoist_out_of_call(program: Program, late: LateMove) -> Fix | None:
    """For `wrap(model.cuda())`. A module moves in place, so the call can be given plain `model`."""
    move, statement, subject = late.move, statement_of(late.move), moved_by(program, late.move)
    outer = call_taking(move)
    if not outer or parent(outer) is not statement or not isinstance(statement, ast.Assign | ast.Expr):
        return None
    others = (node for node in (outer.func, *arguments(outer), *arguments(move)) if node is not move)
    if subject is None or dotted(subject) is None or not all(map(is_pure, others)):
        return None
    landing = _landing(program, late, move, [made_at(late.optimizer) or late.constructor])
    if landing is None or landing[1]:
        return None
    operations: list[Operation] = [
        Insert(landing[0], "above", code_of(move)),
        Replace(move, code_of(subject)),
    ]
    return Fix(f"Move `{code_of(move)}` ahead of the optimizer's creation", operations)


def _reload_state(program: Program, late: LateMove) -> Fix:
    members = map(attribute_on, flow_from(program, late.constructor).found)
    for groups in (*members, *stray_members(program, late.constructor, "param_groups")):
        if groups and groups.attr == "param_groups" and _is_kept(groups):
            raise CannotFix(
                f"the move cannot run earlier, and reloading would orphan the group kept at {place(groups)}"
            )
    updates = [update.call for update in updates_of(program, [late.constructor])]
    for at in reversed((*late.stack, late.move)):
        loops = [loop for loop in enclosing_loops(at) if not program.calls.reaches(loop, late.constructor)]
        statement = loops[-1] if loops else statement_of(at)
        if _is_in_training_loop(program, statement, updates):
            raise CannotFix(
                "the move is part of the training loop; move the model once, before the state is loaded"
            )
        name = variable_holding(program, statement, lambda held: late.optimizer in held, program.instances)
        if name and not isinstance(statement, ast.Return | ast.If | ast.With):
            code = f"{name}.load_state_dict({name}.state_dict())"
            if any(map(is_none, program.values.origins_at(name, statement))):
                code = f"if {name} is not None:\n\t{code}"
            note = "The move cannot safely run earlier. Loading casts the state to each parameter's device."
            return Fix(
                "Reload the optimizer's state after the move",
                [Insert(statement, "after", code)],
                notes=[note],
            )
    raise CannotFix(
        "the move cannot safely run earlier, and the optimizer is not at hand there to reload its state"
    )


def _is_in_training_loop(program: Program, statement: ast.stmt, updates: list[ast.Call]) -> bool:
    scope = scope_of(statement)
    callers = program.calls.callers(scope).found if isinstance(scope, Function) else []
    is_one_step = any(scope_of(call) is scope and not enclosing_loops(call) for call in updates)
    is_open = isinstance(scope, Function) and bool(program.calls.callers(scope).gaps)
    is_repeated = is_one_step and (is_open or any(enclosing_loops(link.call) for link in callers))
    return is_repeated or any(node in updates for node in program.calls.all_run_by(statement))


def _is_kept(groups: ast.expr) -> bool:
    above = parent(groups)
    return isinstance(parent(above) if isinstance(above, ast.Subscript) else above, ast.Assign)


def _hoist(program: Program, late: LateMove, hazards: Sequence[ast.AST]) -> list[Operation]:
    """The operations that put the move above every hazard, if they share its block and it is safe."""
    statement = _movable_statement(program, late.move)
    landing = _landing(program, late, statement, hazards) if statement else None
    if statement is None or landing is None:
        return []
    anchor, travelling = landing
    return [Move(moved, anchor, _TOPIC) for moved in (*travelling, statement)]


def _landing(
    program: Program, late: LateMove, moving: ast.AST, hazards: Sequence[ast.AST]
) -> tuple[ast.stmt, list[ast.stmt]] | None:
    """The statement that the moving code can go above, and the statements that have to go along."""
    if late.undone_by:
        return None  # state that is made after the move would not follow the weights that leave again
    statement = statement_of(moving)
    block = block_of(statement)
    earlier = block[: block.index(statement)]
    starts = [[i for i, s in enumerate(earlier) if program.calls.reaches(s, hazard)] for hazard in hazards]
    if not starts or not all(starts):
        return None
    top = min(indexes[0] for indexes in starts)
    subjects = (moved_by(program, call) for call in calls_in(moving))
    crossing = Crossing(
        program, {o for subject in subjects if subject for o in program.instances.objects(subject)}
    )
    travelling = _companions(program, moving, earlier[top:])
    if travelling is None or not all(crossing.allows(s) for s in earlier[top:] if s not in travelling):
        return None
    # On some backends a move makes new parameters, so go above the code that gathers them too.
    given = None if hazards == late.loads else argument(late.constructor, 0, "params")
    gathering = ingredients(program, given, opaque=lambda node: isinstance(node, ast.arg)) if given else []
    while (
        top
        and any(contains(earlier[top - 1], node) for node in gathering)
        and crossing.allows(earlier[top - 1])
    ):
        if _companions(program, moving, earlier[top - 1 :]) != travelling:
            break
        top -= 1
    return earlier[top], travelling


def _movable_statement(program: Program, move: ast.Call) -> ast.stmt | None:
    """The move's statement if that does nothing else, with any `if` that holds nothing but moves."""
    statement = statement_of(move)
    above = parent(statement)
    if isinstance(above, ast.If) and not above.orelse and is_pure(above.test):
        if all(_only_moves(program, inner) for inner in above.body):
            return above
    return statement if _only_moves(program, statement) else None


def _only_moves(program: Program, statement: ast.stmt) -> bool:
    target = sole_target(statement)
    if not isinstance(statement, ast.Expr | ast.Assign | ast.AnnAssign) or statement.value is None:
        return False
    is_plain = isinstance(statement, ast.Expr) or (target is not None and all(map(dotted, flattened(target))))
    return is_plain and all(_is_plain_move(program, move) for move in flattened(statement.value))


def _is_plain_move(program: Program, move: ast.expr) -> bool:
    subject = moved_by(program, move)
    if subject is None or not isinstance(move, ast.Call):
        return False
    return dotted(subject) is not None and all(map(is_pure, arguments(move)))


def _companions(program: Program, move: ast.AST, crossed: list[ast.stmt]) -> list[ast.stmt] | None:
    """The plain assignments, such as `device = ...`, that go along; None if anything else is in the way."""
    needed, written = read_in(move), assigned_in(move) - read_in(move)
    found: list[ast.stmt] = []
    for index in reversed(range(len(crossed))):
        statement = crossed[index]
        if written & (read_in(statement) | assigned_in(statement)):
            return None
        binds = assigned_in(statement) | _names_defined_by(statement)
        if binds & needed:
            value = statement.value if isinstance(statement, ast.Assign | ast.AnnAssign) else None
            if value is None or not is_pure(value) or index == 0:
                return None
            found.insert(0, statement)
            needed, written = needed | read_in(statement), written | binds
        elif _may_change(program, statement, needed, _containers_read_by(program, [move, *found])):
            return None
    return found


def _names_defined_by(statement: ast.stmt) -> set[str]:
    nodes = executed(statement)
    imported = {imported_as(node) for node in nodes if isinstance(node, ast.alias)}
    items = (node for node in nodes if isinstance(node, ast.Subscript) and not is_load(node))
    return imported | {dotted(item.value) or "" for item in items} | {getattr(statement, "name", "")} - {""}


def _containers_read_by(program: Program, statements: list[ast.AST]) -> set[str]:
    """`args` for `args.device`, and `cfg` for `cfg["device"]`."""
    parts = (
        node
        for statement in statements
        for node in executed(statement)
        if isinstance(node, ast.Attribute | ast.Subscript)
    )
    wholes = (part.value for part in parts if not call_of(part) and not class_of_self(part.value))
    return {name for whole in wholes if (name := dotted(whole)) and not program.values.external_name(whole)}


def _may_change(program: Program, statement: ast.stmt, needed: set[str], containers: set[str]) -> bool:
    """Whether a call in the statement may set an attribute, an item or a global that the move reads."""
    for call in calls_in(statement):
        owner = call.func.value if isinstance(call.func, ast.Attribute) else call
        if any(dotted(node) in containers for node in (owner, *arguments(call))) and not is_pure(call):
            if not program.calls.is_seen_into(call) and last_name(call) != "print":
                return True
    attributes = {variable.rpartition(".")[2] for variable in needed if "." in variable}
    for node in program.calls.all_run_by(statement):
        if isinstance(node, ast.Attribute) and not is_load(node) and node.attr in attributes:
            return True
        if isinstance(node, ast.Global | ast.Nonlocal) and needed.intersection(node.names):
            return True
        if containers and (
            last_name(node) == "setattr"
            or (last_name(node) == "device" and isinstance(node, ast.Subscript) and not is_load(node))
        ):
            return True
    return False
