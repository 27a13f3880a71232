"""Schedules that the project puts at a position of its choosing, instead of counting steps."""

import ast

from codemods.analysis.local.syntax import argument, arguments, attribute_on, is_load, last_name, statement_of
from codemods.analysis.program import Program
from codemods.analysis.values.dicts import initial_entries
from codemods.training import catalogue
from codemods.training.roles import uses_of

_ROUNDS = frozenset({"int", "long", "floor", "ceil", "trunc", "bisect", "bisect_left", "bisect_right"})
_CLAMPS = frozenset({"min", "max", "abs", "clip", "clamp"})


def given_positions(program: Program, scheduler: ast.Call) -> list[ast.expr]:
    """What its `last_epoch` is set to, in its constructor or afterwards, other than the start."""
    kind = program.callee_name(scheduler).rpartition(".")[2]
    found = [argument(scheduler, catalogue.LAST_EPOCH_POSITIONS.get(kind), "last_epoch")]
    for link in program.calls.links(scheduler):
        found += [node for node in scheduler.args if last_name(link.parameter_for(node)) == "last_epoch"]
    for keyword in (keyword for keyword in scheduler.keywords if keyword.arg is None):
        found.append((initial_entries(program, keyword.value) or {}).get("last_epoch"))
    for member in map(attribute_on, uses_of(program, [scheduler])):
        if member and member.attr == "last_epoch" and not is_load(member):
            found.append(getattr(statement_of(member), "value", None))
    return [node for node in found if node and not _is_start(program, node)]


def _is_start(program: Program, node: ast.expr) -> bool:
    origins = program.values.origins(node)
    return all(isinstance(origin, ast.UnaryOp) and ast.unparse(origin) == "-1" for origin in origins)


def is_made_whole(program: Program, node: ast.expr) -> bool:
    """Whether the number is rounded to an integer, as a position is and a metric is not."""
    pending = [node]
    for part in pending:
        for origin in (part, *program.values.origins(part)):
            inner: list[ast.expr] = []
            match origin:
                case ast.BinOp(op=ast.FloorDiv()):
                    return True
                case ast.Call() if last_name(origin) in _ROUNDS:
                    return True
                case ast.Call(args=[] | [_], keywords=[]) if last_name(origin) == "round":
                    return True
                case ast.BinOp(left, ast.Add() | ast.Sub() | ast.Mult() | ast.Mod(), right):
                    inner = [left, right]
                case ast.Call(ast.Attribute(value, "item" | "clamp" | "clip")):
                    inner = [value, *arguments(origin)[:1]]
                case ast.Call() if last_name(origin) in _CLAMPS:
                    inner = arguments(origin)
            pending += [each for each in inner if each not in pending]
    return False
