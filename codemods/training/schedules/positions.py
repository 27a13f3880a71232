"""Schedules whose position the project sets, instead of counting steps from the start."""

import ast
from collections.abc import Collection

from codemods.analysis.local.graphs import reachable
from codemods.analysis.local.syntax import argument, arguments, is_binary, last_name, statement_of
from codemods.analysis.program import Program
from codemods.analysis.project.records import Origin
from codemods.analysis.values.dicts import keywords_of, possible_values
from codemods.training import catalogue
from codemods.training.schedules.schedulers import members_set, members_used

_ROUNDS = frozenset({"int", "long", "floor", "ceil", "trunc", "bisect", "bisect_left", "bisect_right"})
_CLAMPS = frozenset({"min", "max", "abs", "clip", "clamp"})


def is_resumed(program: Program, schedulers: Collection[ast.Call]) -> bool:
    """Whether one of them loads a state or is given `last_epoch`."""
    loads = members_used(program, schedulers, "load_state_dict")
    return bool(loads) or any(_last_epochs(program, scheduler) for scheduler in schedulers)


def given_positions(program: Program, scheduler: ast.Call) -> list[ast.expr]:
    """What its `last_epoch` is set to, in its constructor or afterwards, other than the start."""
    later = (getattr(statement_of(t), "value", None) for t in members_set(program, [scheduler], "last_epoch"))
    found = (*_last_epochs(program, scheduler), *later)
    return [node for node in found if node and not _is_start(program, node)]


def _last_epochs(program: Program, scheduler: ast.Call) -> list[ast.expr]:
    """The values that its constructor may get for `last_epoch`."""
    index = catalogue.LAST_EPOCH_POSITIONS.get(program.callee_name(scheduler).rpartition(".")[2])
    found = possible_values(keywords_of(program, scheduler), "last_epoch")
    found += filter(None, [argument(scheduler, index, "last_epoch")])
    for link in program.calls.links(scheduler):
        found += [node for node in scheduler.args if last_name(link.parameter_for(node)) == "last_epoch"]
    return list(dict.fromkeys(found))


def _is_start(program: Program, node: ast.expr) -> bool:
    origins = program.values.origins(node)
    return all(isinstance(origin, ast.UnaryOp) and ast.unparse(origin) == "-1" for origin in origins)


def is_rounded(program: Program, node: ast.expr) -> bool:
    """Whether the number is rounded to an integer, as a position is and a metric is not."""

    def sources(part: ast.expr) -> list[Origin]:
        return [part, *program.values.origins(part)]

    parts = reachable([node], lambda part: (operand for o in sources(part) for operand in _operands(o)))
    return any(_rounds(origin) for part in parts for origin in sources(part))


def _rounds(origin: Origin) -> bool:
    if isinstance(origin, ast.Call) and last_name(origin) == "round":
        return len(origin.args) < 2 and not origin.keywords
    return is_binary(origin, ast.FloorDiv) or (isinstance(origin, ast.Call) and last_name(origin) in _ROUNDS)


def _operands(origin: Origin) -> list[ast.expr]:
    """The operands of an operation that keeps integers whole."""
    match origin:
        case ast.BinOp(left, ast.Add() | ast.Sub() | ast.Mult() | ast.Mod(), right):
            return [left, right]
        case ast.Call(ast.Attribute(value, "item" | "clamp" | "clip")):
            return [value, *arguments(origin)[:1]]
        case ast.Call() if last_name(origin) in _CLAMPS:
            return arguments(origin)
    return []
