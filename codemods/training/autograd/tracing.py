"""Follows a value back, through helpers and modules, to see whether a gradient can reach any weight."""

import ast

from codemods.analysis.local.containers import items_of
from codemods.analysis.local.definitions import EACH, Path, selector_of
from codemods.analysis.local.syntax import is_load
from codemods.analysis.memory import remembered
from codemods.analysis.program import Program
from codemods.training.autograd.losses import Loss, is_only_logged
from codemods.training.autograd.results import trace_call
from codemods.training.autograd.traces import (
    CONSTANT,
    UNKNOWN,
    Kind,
    Trace,
    computed,
    cut_by,
    either,
    item_of,
    list_of,
)
from codemods.training.autograd.variables import trace_attribute, trace_name, trace_parameter, trace_store
from codemods.training.autograd.walk import Stack, Walk


@remembered
def trace_of(program: Program, loss: Loss) -> tuple[Trace, dict[ast.AST, Trace]]:
    """The trace of the loss, and those of the expressions and targets on the way to it."""
    tracer = Tracer(program, loss)
    trace = either(map(tracer.trace, loss.values))
    return UNKNOWN if trace.cuts and is_only_logged(program, loss) else trace, tracer.visited


class Tracer(Walk):
    def _evaluate(self, node: ast.AST, path: Path, stack: Stack) -> Trace:
        def of(inner: ast.AST, onward: Path = ()) -> Trace:
            return self.trace(inner, onward, stack)

        match node:
            case ast.Constant() | ast.JoinedStr():
                return CONSTANT
            case ast.Name() | ast.Attribute() | ast.Subscript() if not is_load(node):
                return trace_store(self, node, path, stack)
            case ast.arg():
                return trace_parameter(self, node, path, stack)
            case ast.Name():
                return trace_name(self, node, path, stack)
            case ast.Attribute():
                return trace_attribute(self, node, path, stack)
            case ast.Subscript(value=whole, slice=ast.Slice()):
                return of(whole, path and (EACH, *path[1:]))
            case ast.Subscript(value=whole, slice=index):
                return item_of(of(whole, (selector_of(index), *path)))
            case ast.Call():
                return trace_call(self, node, path, stack)
            case ast.BinOp(left=left, op=op, right=right):
                return computed([of(left), of(right)], is_sum=isinstance(op, ast.Add))
            case ast.UnaryOp(operand=inner) | ast.NamedExpr(value=inner) | ast.Starred(value=inner):
                return of(inner, path)
            case ast.Compare(left=left, comparators=others):
                return cut_by(Kind.DISCRETE, node, None, either(map(of, (left, *others))))
            case ast.IfExp(body=one, orelse=other) | ast.BoolOp(values=[one, other]):
                return either([of(one, path), of(other, path)])
            case ast.Dict(keys=keys) if None in keys:
                return UNKNOWN
            case ast.List(elts=[]) | ast.Dict(keys=[]):
                return Trace(is_list=isinstance(node, ast.List))
            case ast.DictComp(value=value):
                return of(value, path[1:])
            case ast.List() | ast.Tuple() | ast.ListComp() | ast.GeneratorExp() | ast.Dict():
                items = either(of(item, path[1:]) for item in items_of(node, path[0] if path else EACH))
                return items if path or isinstance(node, ast.Dict) else list_of(items)
        return UNKNOWN
