"""Finds the moves that take a model, or a part of it, off the device that an earlier move chose."""

import ast
from collections.abc import Collection

from codemods.analysis.local.scopes import class_of_self
from codemods.analysis.local.syntax import argument, arguments, last_name, receiver, sole_target
from codemods.analysis.order import runs_after
from codemods.analysis.program import Program
from codemods.analysis.project.records import Origin, Part
from codemods.analysis.values.slices import ingredients
from codemods.source.file import parent
from codemods.training.models.usage import PARAMETER_METHODS, is_layer, moved_by, wholes_of

_LISTS_PARTS = (*PARAMETER_METHODS, "modules", "named_modules", "children", "named_children")
_HOST = frozenset({"cpu"})


def subject_of(move: ast.AST) -> ast.expr | None:
    return receiver(move, "to", "cuda", "cpu")


def goes_to_host(program: Program, move: ast.Call) -> bool:
    return _destinations(program, move) == _HOST


def _destinations(program: Program, move: ast.Call) -> set[object]:
    device = argument(move, 0, "device")
    return _devices(program, device) if device else {last_name(move)}


def _devices(program: Program, node: ast.expr) -> set[object]:
    found: set[object] = set()
    for origin in program.values.origins(node):
        match origin:
            case ast.Call(args=[ast.Constant() | ast.IfExp() as name]) if last_name(origin) == "device":
                found |= _devices(program, name)
            case ast.Constant(value):
                found.add("cuda" if value in (0, "cuda:0") else value)
            case _:
                found.add(origin)
    return found


def undoing_moves(
    program: Program, move: ast.Call, model: Origin, updates: Collection[ast.AST]
) -> list[ast.Call]:
    """Those after `move` that leave some of the model elsewhere when one of the updates runs."""
    home = _destinations(program, move)

    def leaves(node: ast.AST) -> bool:
        subject = subject_of(node)
        if subject is None or not isinstance(node, ast.Call):
            return False
        is_move = moved_by(program, node) is not None or goes_to_host(program, node)
        return is_move and _destinations(program, node) != home and _moves_part(program, node, subject, model)

    def stays_away(away: ast.Call) -> bool:
        moved = program.instances.objects(subject_of(away) or away) | {model}

        def returns(node: ast.AST) -> bool:
            subject = moved_by(program, node)
            if subject is None or not isinstance(node, ast.Call):
                return node is model
            return _destinations(program, node) == home and bool(moved & program.instances.objects(subject))

        return bool(runs_after(program, away, wanted=updates.__contains__, until=returns))

    visits = runs_after(program, move, wanted=leaves, until=lambda node: node is model)
    found = dict.fromkeys(visit.node for visit in visits)
    return [away for away in found if isinstance(away, ast.Call) and stays_away(away)]


def _moves_part(program: Program, move: ast.Call, subject: ast.expr, model: Origin) -> bool:
    held = program.instances.objects(subject)
    if model in held or class_of_self(subject) in program.classes.behind(model):
        return True
    # A tensor's move makes a copy, which changes the model only if it is stored back.
    target = sole_target(parent(move))
    is_stored_back = isinstance(target, ast.Attribute) and not class_of_self(target.value)
    is_in_place = isinstance(parent(move), ast.Expr) or any(is_layer(program, origin) for origin in held)
    return (is_in_place or is_stored_back) and _is_part(program, subject, model)


def _is_part(program: Program, subject: ast.expr, model: Origin) -> bool:
    built = program.values.objects(model) if isinstance(model, ast.AST) else set()
    given = {
        o for n in (arguments(model) if isinstance(model, ast.Call) else ()) for o in _layers(program, n)
    }
    for whole in wholes_of(subject):
        for origin in program.instances.objects(whole):
            while isinstance(origin, Part) and origin != model:
                origin = origin.whole
            if origin == model or origin in given:
                return True
            if isinstance(origin, ast.Call) and is_layer(program, origin):
                if any(isinstance(b, ast.AST) and program.calls.reaches(b, origin) for b in built):
                    return True
    # The variable of a loop over the model's layers or parameters.
    sources = ingredients(program, subject, opaque=lambda node: receiver(node, *_LISTS_PARTS))
    owners = (owner for source in sources if (owner := receiver(source, *_LISTS_PARTS)))
    return any(model in program.instances.objects(whole) for owner in owners for whole in wholes_of(owner))


def _layers(program: Program, node: ast.expr) -> set[Origin]:
    return {origin for origin in program.instances.objects(node) if is_layer(program, origin)}


def lies_in(program: Program, part: ast.expr, whole: ast.expr) -> bool:
    held = program.values.objects(whole)
    return any(held & program.values.objects(node) for node in wholes_of(part))


def are_apart(program: Program, one: ast.expr, other: ast.expr) -> bool:
    """Whether they are spelt as different branches of one model, as `model.body` and `model.head` are."""
    is_one_model = lies_in(program, one, wholes_of(other)[-1])
    is_plain = all(isinstance(node, ast.Attribute) for node in (one, other))
    return is_one_model and is_plain and not lies_in(program, one, other) and not lies_in(program, other, one)
