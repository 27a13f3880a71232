"""What kind of object a scheduler is, what it wraps, and which of its members the project uses."""

import ast
from collections.abc import Collection, Iterable, Iterator

from codemods.analysis.local.definitions import EACH, value_assigned_to
from codemods.analysis.local.graphs import reachable
from codemods.analysis.local.syntax import argument, arguments, attribute_on, is_load, last_name
from codemods.analysis.program import Program
from codemods.analysis.project.records import Origin
from codemods.analysis.values.constants import constant_value
from codemods.analysis.values.dicts import Options, keywords_of, sure_value
from codemods.training import catalogue
from codemods.training.metrics.direction import Direction
from codemods.training.roles import scheduler_kind, uses_of_origins


def kind_name(program: Program, scheduler: ast.Call) -> str:
    """The library class or function that makes it, or that its class derives from, without the module."""
    return (scheduler_kind(program, scheduler) or "").rpartition(".")[2]


def is_plateau(program: Program, scheduler: ast.Call) -> bool:
    return scheduler_kind(program, scheduler) in catalogue.PLATEAU_SCHEDULERS


def members_used(program: Program, objects: Collection[Origin], *names: str) -> list[ast.Attribute]:
    """Each `x.name` where `x` holds one of the objects, in source order."""
    members = map(attribute_on, uses_of_origins(program, objects))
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


def mode_of(program: Program, scheduler: ast.Call) -> Direction | None:
    """The direction that a plateau scheduler expects of its metric; None if that is chosen at run time."""
    is_declared = program.callee_name(scheduler) in program.settings.scheduler_factories
    if given := argument(scheduler, None if is_declared else 1, "mode"):
        return mode_given_as(program, given)
    options = keywords_of(program, scheduler)
    # A constructor of the project's may have another default.
    options.has_unknown_source |= bool(program.calls.links(scheduler)) and not options.named("mode")
    is_starred = any(isinstance(given, ast.Starred) for given in scheduler.args)
    return None if is_starred else mode_among(program, options, scheduler)


def mode_among(program: Program, options: Options, reader: ast.Call) -> Direction | None:
    """The mode of a plateau scheduler that gets these options by way of the call."""
    if options.lacks("mode"):
        return Direction.FALLS
    return mode_given_as(program, sure_value(options, "mode", reader))


def mode_given_as(program: Program, given: ast.expr | None) -> Direction | None:
    """The direction that a `mode` argument names, if it is a constant."""
    return next((mode for mode in Direction if constant_value(program, given) == mode.value), None)
