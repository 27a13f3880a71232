"""Deletes the script's own optimizer and scheduler, once a Trainer builds them."""

import ast
from collections.abc import Iterator

from codemods.findings import CannotFix, place
from codemods.operations import Delete, Operation, Replace
from codemods.queries import (
    Program,
    attribute_on,
    attributes_on,
    call_taking,
    conditions_of,
    dotted,
    flow_from,
    last_name,
    parent,
    position,
    scope_of,
    sole_target,
    statement_of,
)
from codemods.training.trainer.trainers import Trainer


def remove_pair(
    program: Program, trainer: Trainer, made: list[ast.Call], given: ast.expr
) -> Iterator[Operation]:
    """Deletes the statements that make these values, which only each other and `given` may read."""
    for call in made:
        flow = flow_from(program, call)
        others: list[ast.AST] = []
        for use in flow.found:
            if name := _trainer_variable(program, trainer, use):
                yield Replace(use, f"{name}.optimizer")
            elif call_taking(use) not in made:
                others.append(use)
        for other in (*others, *flow.escapes, *flow.bindings[1:]):
            if other is not given:
                raise CannotFix(
                    f"{place(other)} uses the {last_name(call)}, which the Trainer would now build"
                )
        if flow.bindings:
            is_beside = scope_of(call) is scope_of(given) and conditions_of(call) == conditions_of(given)
            if not is_beside or not isinstance(sole_target(parent(call)), ast.Name):
                raise CannotFix(f"the {last_name(call)} at {place(call)} is not made beside the Trainer")
            yield Delete(statement_of(call))


def _trainer_variable(program: Program, trainer: Trainer, use: ast.expr) -> str | None:
    """The Trainer's variable, if the use reads `param_groups` after `train()` has built the optimizer."""
    target = sole_target(parent(trainer.call))
    name = dotted(target) if target else None
    if not name or last_name(attribute_on(use)) != "param_groups":
        return None
    runs = attributes_on(program, trainer.call, "train")
    has_run = any(scope_of(run) is scope_of(use) and position(run) < position(use) for run in runs)
    return name if has_run and program.values.origins_at(name, use) == (trainer.call,) else None
