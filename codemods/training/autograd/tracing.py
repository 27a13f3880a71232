"""Follows a value back, through helpers and modules, to see whether a gradient can reach any weight."""

import ast
import re

from codemods.analysis.budget import Limit
from codemods.analysis.local.containers import items_of
from codemods.analysis.local.definitions import EACH
from codemods.analysis.local.syntax import Sequence, is_augmented, is_load
from codemods.analysis.memory import remembered
from codemods.analysis.program import Program
from codemods.analysis.values.trails import Lead
from codemods.training.autograd.losses import Loss, is_only_logged
from codemods.training.autograd.modes import no_grad_around, turns_on_within
from codemods.training.autograd.results import trace_call
from codemods.training.autograd.traces import (
    CONSTANT,
    DATA,
    UNKNOWN,
    Kind,
    Trace,
    Walk,
    computed,
    cut_by,
    either,
    item_of,
    list_of,
)
from codemods.training.autograd.variables import trace_attribute, trace_augmented, trace_name, trace_parameter


@remembered
def trace_of(program: Program, loss: Loss) -> tuple[Trace, dict[ast.AST, Trace]]:
    """The trace of the loss, and those of the expressions and targets on the way to it."""
    tracer = Tracer(program, loss)
    trace = either(map(tracer.of, loss.values))
    return UNKNOWN if trace.cuts and is_only_logged(program, loss) else trace, tracer.visited


class Tracer(Walk):
    """Picks the rule for each kind of node, and allows for the gradient mode that the node runs in."""

    def _evaluate(self, lead: Lead) -> Trace:
        node, whole = lead.node, lead.operand(lead.node)
        outermost = self._open.setdefault(whole, lead)
        # `x = x[0]` in a loop would lengthen the path for ever.
        is_growing = len(lead.path) > len(outermost.path)
        if is_growing or self.program.budget.exceeds(Limit.TRAIL, len(self._known), node):
            return UNKNOWN
        self._known[lead] = DATA  # a value that depends on itself adds nothing to itself
        trace = self._with_gradients_on(lead)
        switch = _no_grad_cutting(self.program, node)
        if switch and all(cut.node is not switch for cut in trace.cuts):
            trace = cut_by(Kind.NO_GRAD, switch, None, trace)
        if outermost is lead:
            del self._open[whole]
        if not lead.path or not isinstance(node, Sequence | ast.Dict):
            self.visited.setdefault(node, DATA if lead.path else trace)
        return trace

    def _with_gradients_on(self, lead: Lead) -> Trace:
        path = lead.path
        match node := lead.node:
            case ast.Constant() | ast.JoinedStr():
                return CONSTANT
            case ast.expr() if is_augmented(node):
                return trace_augmented(self, lead, node)
            case ast.Name() | ast.Attribute() | ast.Subscript() if not is_load(node):
                return self._copied(lead)
            case ast.arg():
                return trace_parameter(self, lead, node)
            case ast.Name():
                return trace_name(self, lead, node)
            case ast.Attribute():
                return trace_attribute(self, lead, node)
            case ast.Subscript(value=whole, slice=ast.Slice()):
                return self.of(lead.moved(whole, path and (EACH, *path[1:])))
            case ast.Subscript() | ast.IfExp() | ast.BoolOp() | ast.NamedExpr():
                return self._copied(lead)
            case ast.Call():
                return trace_call(self, lead, node)
            case ast.BinOp(left=left, op=op, right=right):
                return computed(self.operands(lead, left, right), is_sum=isinstance(op, ast.Add))
            case ast.UnaryOp(operand=inner) | ast.Starred(value=inner):
                return self.of(lead.at(inner))
            case ast.Compare(left=left, comparators=others):
                return cut_by(Kind.DISCRETE, node, None, either(self.operands(lead, left, *others)))
            case ast.Dict(keys=keys) if None in keys:
                return UNKNOWN
            case ast.List(elts=[]) | ast.Dict(keys=[]):
                return Trace(is_list=isinstance(node, ast.List))
            case ast.DictComp(value=value):
                return self.of(lead.picked(value))
            case ast.List() | ast.Tuple() | ast.ListComp() | ast.GeneratorExp() | ast.Dict():
                selected = items_of(node, path[0] if path else EACH)
                items = either(self.of(lead.picked(item)) for item in selected)
                return items if path or isinstance(node, ast.Dict) else list_of(items)
        return UNKNOWN

    def _copied(self, lead: Lead) -> Trace:
        """The trace of a node that only hands on a value, or an item of one."""
        sources = self.program.values.sources(lead.node, lead.path)
        leads = (Lead(node, path, lead.calls) for node, path in sources if isinstance(node, ast.AST))
        return either(self.of(each) if each.path == lead.path else item_of(self.of(each)) for each in leads)


def _no_grad_cutting(program: Program, node: ast.AST) -> ast.expr | None:
    """The `no_grad` block or decorator that keeps an operation's result out of the graph."""
    switch = no_grad_around(program, node) if isinstance(node, ast.Call | ast.BinOp | ast.UnaryOp) else None
    if switch and isinstance(node, ast.Call):
        makes_leaf = re.search("requires_grad|Parameter", ast.unparse(node))
        if makes_leaf or program.forwarded(node) or turns_on_within(program, node):
            return None
    return switch
