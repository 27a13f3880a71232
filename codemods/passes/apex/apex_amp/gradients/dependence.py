"""Finds the calls that a loss depends on through autograd, whichever branches are taken."""

import ast
from collections.abc import Iterator
from typing import NamedTuple

from codemods.passes.apex.apex_amp.backwards import Backward
from codemods.queries import (
    Comprehension,
    Function,
    Loop,
    Origin,
    Program,
    arguments,
    assigned_in,
    dotted,
    enclosing_statements,
    last_name,
    leaves_block,
    parent,
    receiver,
    statements_before,
)
from codemods.training.catalogue import names

_CUT_THE_GRAPH = names("detach data item argmax size shape numpy")
_SWITCH_GRADIENTS = names("no_grad inference_mode set_grad_enabled")


class ModelCall(NamedTuple):
    """A call of what may be a model."""

    spelling: str
    callees: frozenset[Origin]


Facts = frozenset[str | ModelCall]
"""The variables and the calls that a loss surely depends on."""


def model_calls_behind(program: Program, backward: Backward) -> list[ModelCall]:
    """The calls that feed the loss on every path through one batch."""
    return [fact for fact in Dependence(program).of_loss(backward) if isinstance(fact, ModelCall)]


class Dependence:
    """A backward data-flow analysis, which keeps only what holds on both branches of an `if`."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self._results: dict[Function, Facts] = {}

    def of_loss(self, backward: Backward) -> Facts:
        """The facts at the start of the batch."""
        facts = self.of(backward.loss)
        for statement in enclosing_statements(backward.statement):
            facts = self.before(statements_before(statement), facts)
            if isinstance(parent(statement), Loop):
                break
        return facts

    def join(self, one: Facts, other: Facts) -> Facts:
        """The facts where two branches part."""
        return one & other

    def before(self, block: list[ast.stmt], facts: Facts) -> Facts:
        """The facts at the start of the block, given those at its end."""
        for statement in reversed(block):
            match statement:
                case ast.Return(value=value):
                    facts = self.of(value) if value else frozenset()
                case ast.If(body=[*_, ast.Continue() | ast.Break() | ast.Raise()], orelse=other):
                    facts = self.before(other, facts)
                case ast.If(body=one, orelse=other):
                    facts = self.join(self.before(one, facts), self.before(other, facts))
                case ast.With(items=items, body=body) if _SWITCH_GRADIENTS.isdisjoint(
                    last_name(item.context_expr) for item in items
                ):
                    facts = self.before(body, facts)
                case ast.For(body=body) if not leaves_block(statement):
                    facts = self.before(body, facts) - assigned_in(statement.target)
                case ast.AugAssign(target=target, value=value):
                    facts |= self.of(value) if dotted(target) in facts else frozenset()
                case ast.Assign(value=value) | ast.AnnAssign(value=ast.expr() as value):
                    if not facts.isdisjoint(assigned := assigned_in(statement)):
                        facts = (facts - assigned) | self.of(value)
                case _:
                    facts -= assigned_in(statement)
        return facts

    def of(self, node: ast.AST) -> Facts:
        """The facts for an expression's value."""
        if isinstance(node, ast.IfExp):
            return self.join(self.of(node.body), self.of(node.orelse))
        is_chosen = isinstance(node, ast.Subscript) and not isinstance(
            node.slice, ast.Constant | ast.Slice | ast.Tuple
        )
        is_cut = not isinstance(node, ast.Name) and last_name(node) in _CUT_THE_GRAPH
        if is_chosen or is_cut or isinstance(node, ast.BoolOp | ast.Compare | ast.Lambda | Comprehension):
            return frozenset()
        if isinstance(node, ast.Call):
            return frozenset(self._of_call(node))
        own: Facts = frozenset(filter(None, [dotted(node)]))
        return own.union(*map(self.of, ast.iter_child_nodes(node)))

    def _of_call(self, call: ast.Call) -> Iterator[str | ModelCall]:
        callee = receiver(call, "forward") or call.func
        if (spelling := dotted(callee)) and (callees := self._program.values.objects(callee)):
            yield ModelCall(spelling, frozenset(callees))
        yield from self.of(call.func)
        links = self._program.calls.links(call)
        results = [self._result(link.function) for link in links]
        if results:
            yield from (fact for fact in frozenset.intersection(*results) if isinstance(fact, ModelCall))
        for given in arguments(call):
            parameters = (link.parameter_for(given) for link in links)
            if all(
                not parameter or parameter.arg in facts
                for parameter, facts in zip(parameters, results, strict=True)
            ):
                yield from self.of(given)

    def _result(self, function: Function) -> Facts:
        if function not in self._results:
            self._results[function] = frozenset()  # while it calls itself
            if _SWITCH_GRADIENTS.isdisjoint(map(last_name, function.decorator_list)):
                self._results[function] = self.before(function.body, frozenset())
        return self._results[function]
