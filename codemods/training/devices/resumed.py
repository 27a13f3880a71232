"""Finds the optimizers that load a state, those of unknown libraries among them."""

import ast

from codemods.analysis.local.syntax import call_of, last_name, position, receiver_of
from codemods.analysis.memory import remembered
from codemods.analysis.program import Program
from codemods.analysis.values.uses import flow_from
from codemods.training.roles import UseKind, is_optimizer, optimizer_creations, scheduler_kind, use_kind


def loading_optimizers(program: Program) -> list[ast.Call]:
    """The calls that make an optimizer which may load a state."""
    if not program.snapshot.mentions(".load_state_dict("):
        return []
    # In a large library, what is only named like an optimizer leads through most of its trainer.
    unknown = [] if program.budget.is_screening else _unknown_optimizers(program)
    return [*optimizer_creations(program), *unknown]


@remembered
def _unknown_optimizers(program: Program) -> list[ast.Call]:
    """The calls of unknown code whose result loads a state, and is named and treated as an optimizer."""
    files = program.snapshot.files_mentioning(".load_state_dict(")
    loads = (call_of(method) for file in files for method in file.attributes.get("load_state_dict", ()))
    loaders = (receiver_of(load) for load in loads if load and "opt" in last_name(receiver_of(load)).lower())
    made = {origin for loader in loaders for origin in program.values.nodes(loader)}
    return sorted(
        (call for call in made if isinstance(call, ast.Call) and _is_unknown(program, call)), key=position
    )


def _is_unknown(program: Program, call: ast.Call) -> bool:
    if is_optimizer(program, call) or scheduler_kind(program, call) or program.calls.is_seen_into(call):
        return False
    kinds = {use_kind(program, use) for use in flow_from(program, call).found}
    return UseKind.AS_SCHEDULER not in kinds and bool(kinds & {UseKind.AS_OPTIMIZER, UseKind.BARE_STEP})
