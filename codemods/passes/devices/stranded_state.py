"""Repairs a late move that leaves the optimizer's state on the old device."""

import ast

from codemods.findings import CannotFix, Fix, place
from codemods.fixes.names import variable_holding
from codemods.operations import Insert
from codemods.passes.devices.hoisting import hoist_above_loads, hoist_above_optimizer, hoist_out_of_call
from codemods.queries import (
    Program,
    attribute_on,
    callers_around,
    enclosing_loops,
    flow_from,
    is_none,
    parent,
    scope_of,
    statement_of,
    uses_after_escape,
)
from codemods.training.devices.late_moves import LateMove
from codemods.training.devices.moves import receiver_of
from codemods.training.devices.undoing_moves import are_separate_parts
from codemods.training.models.usage import parameter_owners
from codemods.training.roles import update_calls


def repair_stranded_state(program: Program, late: LateMove) -> Fix:
    """Hoists the move as far as is safe, or else reloads the state after it."""
    owners = parameter_owners(program, late.constructor)
    for away in late.undone_by:
        if not owners or not all(are_separate_parts(program, owner, receiver_of(away)) for owner in owners):
            raise CannotFix(
                f"{place(late.undone_by[0])} moves weights again; set the optimizer up after the last move"
            )
    return (
        hoist_above_optimizer(program, late)
        or hoist_out_of_call(program, late)
        or hoist_above_loads(program, late)
        or _reload_state(program, late)
    )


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
