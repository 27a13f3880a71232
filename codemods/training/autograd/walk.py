"""The state of one walk back from a value, which the rules for variables and for calls share."""

import ast
import re
from abc import ABC, abstractmethod
from collections.abc import Callable

from codemods.analysis.budget import Limit
from codemods.analysis.local.definitions import Path
from codemods.analysis.local.syntax import Sequence
from codemods.analysis.program import Program
from codemods.analysis.project.records import Link
from codemods.analysis.values.uses import flow_from
from codemods.training.autograd.leaves import is_gradient_wanted
from codemods.training.autograd.losses import Loss
from codemods.training.autograd.modes import may_turn_on, switch_over
from codemods.training.autograd.traces import DATA, UNKNOWN, Kind, Trace, cut_by

Stack = tuple[Link, ...]


class Walk(ABC):
    def __init__(
        self, program: Program, loss: Loss | None = None, is_frozen: Callable[[ast.expr], bool] | None = None
    ) -> None:
        self.program = program
        self.is_frozen = is_frozen
        self.loss = loss
        self._known: dict[tuple[ast.AST, Path, Stack], Trace] = {}
        self._open: dict[tuple[ast.AST, Stack], Path] = {}
        self.visited: dict[ast.AST, Trace] = {}

    def trace(self, node: ast.AST, path: Path = (), stack: Stack = ()) -> Trace:
        key = (node, path, stack)
        if key not in self._known:
            outer = self._open.get((node, stack), path)
            # `x = x[0]` in a loop would lengthen the path for ever.
            if len(path) > len(outer) or self.program.budget.exceeds(Limit.TRAIL, len(self._known), node):
                return UNKNOWN
            self._known[key] = DATA  # a value that depends on itself adds nothing to itself
            is_first = (node, stack) not in self._open
            self._open.setdefault((node, stack), path)
            self._known[key] = self._in_its_mode(node, self._evaluate(node, path, stack))
            if is_first:
                del self._open[node, stack]
            if not path or not isinstance(node, Sequence | ast.Dict):
                self.visited.setdefault(node, DATA if path else self._known[key])
        return self._known[key]

    def assume(self, node: ast.AST, trace: Trace) -> None:
        self._known[node, (), ()] = trace

    @abstractmethod
    def _evaluate(self, node: ast.AST, path: Path, stack: Stack) -> Trace:
        """The node's trace, were gradients switched on."""

    def _in_its_mode(self, node: ast.AST, trace: Trace) -> Trace:
        program = self.program
        if not isinstance(node, ast.Call | ast.BinOp | ast.UnaryOp) or not (
            switch := switch_over(program, node)
        ):
            return trace
        if isinstance(node, ast.Call):
            makes_leaf = re.search("requires_grad|Parameter", ast.unparse(node))
            if (
                makes_leaf
                or program.forwarded(node)
                or program.calls.runs(node, lambda n: may_turn_on(program, n))
            ):
                return trace
        if any(cut.node is switch for cut in trace.cuts):
            return trace
        return cut_by(Kind.NO_GRAD, switch, None, trace)

    def made_leaf(self, trace: Trace, leaf: ast.AST) -> Trace:
        """A new leaf is a fault only if it stands in for a model's result and nobody reads its gradient."""
        if not any(cut.is_sure for cut in trace.cuts) or self.loss is None:
            return UNKNOWN
        flow = flow_from(self.program, leaf)
        is_loss = not {leaf, *flow.found, *flow.escapes}.isdisjoint(self.loss.values)
        return UNKNOWN if is_gradient_wanted(self.program, leaf, is_loss=is_loss) else trace
