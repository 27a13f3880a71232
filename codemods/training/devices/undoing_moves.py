"""Finds the moves that take a model, or a part of it, off the device that an earlier move chose."""

import ast
from collections.abc import Collection

from codemods.analysis.local.scopes import class_of_self
from codemods.analysis.local.syntax import last_name, receiver, receiver_of, sole_target
from codemods.analysis.memory import remembered
from codemods.analysis.order import nodes_after
from codemods.analysis.program import Program
from codemods.analysis.project.records import Origin, Part
from codemods.analysis.values.slices import backward_slice
from codemods.source.file import parent
from codemods.training.devices.moves import destinations, goes_to_cpu, moved_by
from codemods.training.models.usage import PART_METHODS, is_layer, layers_given_to, prefixes_of
from codemods.training.roles import objects_of


def undoing_moves(
    program: Program, move: ast.Call, model: Origin, updates: Collection[ast.AST]
) -> list[ast.Call]:
    """The moves after `move` that have some of the model on another device when one of the updates runs."""
    chosen = destinations(program, move)

    def moves_away(node: ast.AST) -> bool:
        if not isinstance(node, ast.Call) or not receiver(node, "to", "cuda", "cpu"):
            return False
        if not (moved_by(program, node) or goes_to_cpu(program, node)):
            return False
        return destinations(program, node) != chosen and _moves_part(program, node, model)

    def stays_away(away: ast.Call) -> bool:
        moved = program.instances.objects(receiver_of(away)) | {model}

        def moves_back(node: ast.AST) -> bool:
            if not isinstance(node, ast.Call) or not (subject := moved_by(program, node)):
                return node is model
            return destinations(program, node) == chosen and bool(moved & program.instances.objects(subject))

        return bool(nodes_after(program, away, wanted=updates.__contains__, until=moves_back))

    found = nodes_after(program, move, wanted=moves_away, until=lambda node: node is model)
    return [away for away in found if isinstance(away, ast.Call) and stays_away(away)]


@remembered
def _moves_part(program: Program, move: ast.Call, model: Origin) -> bool:
    """Whether the move changes the device of the model, or of one of its layers or parameters."""
    subject = receiver_of(move)
    held = program.instances.objects(subject)
    if model in held or class_of_self(subject) in program.classes.instance_lineage(model):
        return True
    # A tensor's move makes a copy, which changes the model only if it is stored back.
    target = sole_target(parent(move))
    is_stored_back = isinstance(target, ast.Attribute) and not class_of_self(target.value)
    is_in_place = isinstance(parent(move), ast.Expr) or any(is_layer(program, origin) for origin in held)
    return (is_in_place or is_stored_back) and _is_part(program, subject, model)


def _is_part(program: Program, subject: ast.expr, model: Origin) -> bool:
    constructions = program.values.nodes(model) if isinstance(model, ast.AST) else []
    known = {model, *layers_given_to(program, model)}
    for origin in objects_of(program.instances, prefixes_of(subject)):
        while isinstance(origin, Part) and origin != model:
            origin = origin.whole
        if origin in known:
            return True
        if isinstance(origin, ast.Call) and is_layer(program, origin):
            if any(program.calls.reaches(construction, origin) for construction in constructions):
                return True
    # The variable of a loop over the model's layers or parameters.
    sources = backward_slice(
        program, subject, opaque=lambda node: last_name(node) in (*PART_METHODS, "deepcopy")
    )
    owners = filter(None, (receiver(source, *PART_METHODS) for source in sources))
    return any(model in objects_of(program.instances, prefixes_of(owner)) for owner in owners)


def lies_in(program: Program, part: ast.expr, whole: ast.expr) -> bool:
    """Whether `part` is `whole`, or is reached from it by attributes and indexes."""
    return bool(program.values.objects(whole) & objects_of(program.values, prefixes_of(part)))


def are_separate_parts(program: Program, one: ast.expr, other: ast.expr) -> bool:
    """Whether they are spelt as different branches of one model, as `model.body` and `model.head` are."""
    is_one_model = lies_in(program, one, prefixes_of(other)[-1])
    is_plain = isinstance(one, ast.Attribute) and isinstance(other, ast.Attribute)
    return is_one_model and is_plain and not lies_in(program, one, other) and not lies_in(program, other, one)
