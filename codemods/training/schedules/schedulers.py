"""What kind of object a scheduler is, what it wraps, and which of its members the project uses."""

import ast
from collections.abc import Collection, Iterable, Iterator

from codemods.analysis.local.definitions import EACH
from codemods.analysis.local.graphs import reachable
from codemods.analysis.local.syntax import arguments, attribute_on, is_load, last_name
from codemods.analysis.program import Program
from codemods.analysis.project.records import Origin
from codemods.training import catalogue
from codemods.training.loops.expressions import value_assigned_to
from codemods.training.roles import scheduler_kind, uses_of


def kind_name(program: Program, scheduler: ast.Call) -> str:
    """The library class or function that makes it, or that its class derives from, without the module."""
    return (scheduler_kind(program, scheduler) or "").rpartition(".")[2]


def is_plateau(program: Program, scheduler: ast.Call) -> bool:
    return scheduler_kind(program, scheduler) in catalogue.PLATEAU_SCHEDULERS


def members_used(program: Program, objects: Collection[Origin], *names: str) -> list[ast.Attribute]:
    """Each `x.name` where `x` holds one of the objects, in source order."""
    members = map(attribute_on, uses_of(program, objects))
    return [member for member in members if member and member.attr in names]


def members_set(program: Program, objects: Collection[Origin], *names: str) -> list[ast.Attribute]:
    """Those of `members_used` that are assigned or deleted."""
    return [member for member in members_used(program, objects, *names) if not is_load(member)]


def prepare_calls(bindings: Iterable[ast.AST]) -> list[ast.expr]:
    """The calls of `accelerator.prepare` whose results these targets take."""
    return [value for value in map(value_assigned_to, bindings) if value and last_name(value) == "prepare"]


def objects_and_items(program: Program, node: ast.expr) -> list[Origin]:
    """What the argument holds, and what it lists."""
    return [*program.values.objects(node), *program.values.objects(node, (EACH,))]


def parts_of(program: Program, scheduler: ast.Call) -> list[ast.Call]:
    """The scheduler, and those that it steps in its turn, as SequentialLR does."""

    def chained(whole: ast.Call) -> Iterator[ast.Call]:
        held = (origin for given in arguments(whole) for origin in objects_and_items(program, given))
        return (o for o in held if isinstance(o, ast.Call) and scheduler_kind(program, o))

    return list(reachable([scheduler], chained))
