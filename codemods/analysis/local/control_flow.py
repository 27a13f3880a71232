"""The control-flow graph of one scope.

Its points are statements (a compound one stands for its header), loop targets, handlers and cases.
The scope itself is the entry.
"""

import ast
from collections import defaultdict
from dataclasses import dataclass, replace

from codemods.analysis.local.scopes import Scope, scope_of
from codemods.analysis.local.syntax import cached, dotted
from codemods.source.file import parent

_NEVER_RETURN = frozenset({"exit", "quit", "sys.exit", "os._exit", "parser.error"})


@dataclass(frozen=True)
class _Jumps:
    """Where `break`, `continue` and exceptions lead from the block that is being linked."""

    on_break: ast.AST
    on_continue: ast.AST
    on_error: tuple[ast.AST, ...] = ()
    on_leaving: tuple[ast.AST, ...] = ()
    """The `finally` blocks that a jump may run on its way."""


class FlowGraph:
    """The successors and predecessors of each point of a scope."""

    def __init__(self, scope: Scope) -> None:
        self.entry: ast.AST = scope
        self.exit: ast.AST = ast.Pass()
        self.successors: dict[ast.AST, list[ast.AST]] = {self.exit: []}
        """Without exceptions. A branch or loop header lists its body first."""
        self.predecessors: dict[ast.AST, list[ast.AST]] = defaultdict(list)
        """With exceptions, and with the jumps that pass through `finally`."""
        jumps = _Jumps(self.exit, self.exit)
        body = [] if isinstance(scope, ast.Lambda) else scope.body
        self._link(scope, [self._block(body, self.exit, jumps)], jumps)

    def point_of(self, node: ast.AST) -> ast.AST:
        """The innermost point that contains the node."""
        while node not in self.successors:
            node = parent(node) or self.entry
        return node

    def _link(self, point: ast.AST, successors: list[ast.AST], jumps: _Jumps) -> None:
        self.successors[point] = successors
        is_jump = isinstance(point, ast.Return | ast.Raise | ast.Break | ast.Continue)
        for following in (*successors, *jumps.on_error, *(jumps.on_leaving if is_jump else ())):
            self.predecessors[following].append(point)

    def _block(self, block: list[ast.stmt], after: ast.AST, jumps: _Jumps) -> ast.AST:
        for statement in reversed(block):
            self._link(statement, self._following(statement, after, jumps), jumps)
            after = statement
        return after

    def _following(self, statement: ast.stmt, after: ast.AST, jumps: _Jumps) -> list[ast.AST]:
        match statement:
            case ast.If(body=body, orelse=orelse):
                return [self._block(body, after, jumps), self._block(orelse, after, jumps)]
            case ast.While(test=test, body=body, orelse=orelse):
                first = self._block(body, statement, replace(jumps, on_break=after, on_continue=statement))
                done = self._block(orelse, after, jumps)
                return [first] if isinstance(test, ast.Constant) and test.value else [first, done]
            case ast.For() | ast.AsyncFor():
                again = ast.Pass()
                first = self._block(statement.body, again, replace(jumps, on_break=after, on_continue=again))
                self._link(statement.target, [first], jumps)
                self._link(again, [statement.target, self._block(statement.orelse, after, jumps)], jumps)
                return self.successors[again]
            case ast.With(body=body) | ast.AsyncWith(body=body):
                return [self._block(body, after, jumps)]
            case ast.Try() | ast.TryStar():
                return [self._try(statement, after, jumps)]
            case ast.Match(cases=cases):
                for case in cases:
                    self._link(case, [self._block(case.body, after, jumps)], jumps)
                last = cases[-1]
                exhaustive = isinstance(last.pattern, ast.MatchAs) and not (
                    last.pattern.pattern or last.guard
                )
                return [*cases] if exhaustive else [*cases, after]
            case ast.Return():
                return [self.exit]
            case ast.Break():
                return [jumps.on_break]
            case ast.Continue():
                return [jumps.on_continue]
            case ast.Raise() | ast.Assert(test=ast.Constant(value=False | 0)):
                return []
            case ast.Expr(value=ast.Call(func=func)) if dotted(func) in _NEVER_RETURN:
                return []
        return [after]

    def _try(self, statement: ast.Try | ast.TryStar, after: ast.AST, jumps: _Jumps) -> ast.AST:
        final = self._block(statement.finalbody, after, jumps)
        if statement.finalbody:
            jumps = replace(jumps, on_leaving=(final, *jumps.on_leaving))
        for handler in statement.handlers:
            self._link(handler, [self._block(handler.body, final, jumps)], jumps)
            self.predecessors[handler].append(statement)
        guarded = replace(jumps, on_error=(*statement.handlers, *jumps.on_error))
        return self._block(statement.body, self._block(statement.orelse, final, jumps), guarded)


@cached
def graph_of(scope: Scope) -> FlowGraph:
    """The control-flow graph of the scope."""
    return FlowGraph(scope)


def point_of(node: ast.AST) -> ast.AST:
    """The point of its scope's control-flow graph at which the node runs."""
    return graph_of(scope_of(node)).point_of(node)
