"""The state of one walk back from a value, which the rules for variables and for calls share."""

import ast
from collections.abc import Callable

from codemods.analysis.program import Program
from codemods.analysis.values.trails import Evaluator, Lead
from codemods.analysis.values.uses import flow_from
from codemods.training.autograd.flags import is_gradient_wanted
from codemods.training.autograd.losses import Loss
from codemods.training.autograd.traces import UNKNOWN, Trace


class Walk(Evaluator[Trace]):
    """Computes a `Trace` for each lead. `tracing.Tracer` supplies the rules."""

    def __init__(
        self, program: Program, loss: Loss | None = None, is_frozen: Callable[[ast.expr], bool] | None = None
    ) -> None:
        """`is_frozen` tells the layers whose own weights do not count."""
        super().__init__(program)
        self.loss = loss
        self.is_frozen = is_frozen
        self.visited: dict[ast.AST, Trace] = {}
        """The expressions and targets on the way, each with its trace."""
        self._open: dict[Lead, Lead] = {}
        """For each node that is being evaluated, the outermost lead at it."""

    def assume(self, node: ast.AST, trace: Trace) -> None:
        self._known[Lead(node)] = trace

    def _unknown(self, lead: Lead) -> Trace:
        return UNKNOWN

    def operands(self, lead: Lead, *nodes: ast.AST) -> list[Trace]:
        """The traces of the whole values of nodes in the lead's function."""
        return [self.of(lead.operand(node)) for node in nodes]

    def new_leaf(self, trace: Trace, leaf: ast.AST) -> Trace:
        """The trace of a value on which `requires_grad` is set.

        Its cuts are a fault only if it replaces a model's result and nothing reads its gradient.
        """
        if not any(cut.is_sure for cut in trace.cuts) or self.loss is None:
            return UNKNOWN
        is_loss = not {leaf, *flow_from(self.program, leaf).ends}.isdisjoint(self.loss.values)
        return UNKNOWN if is_gradient_wanted(self.program, leaf, is_loss=is_loss) else trace
