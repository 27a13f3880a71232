"""What is known about a value's link to the autograd graph, how links combine, and the state of a walk."""

import ast
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from enum import Enum, IntEnum, auto

from codemods.analysis.program import Program
from codemods.analysis.values.trails import Evaluator, Lead
from codemods.analysis.values.uses import flow_from
from codemods.training.autograd.flags import is_gradient_wanted
from codemods.training.autograd.losses import Loss


class Reach(IntEnum):
    """How far a gradient gets back from a value."""

    NONE = auto()
    """No gradient gets from the value to any weight."""
    UNKNOWN = auto()
    WEIGHTS = auto()


class Kind(Enum):
    """The ways of cutting a value off from the graph."""

    DETACH = auto()
    NUMBER = auto()
    """`.item()` or `float(...)`."""
    COPY = auto()
    """`torch.tensor(x)` or `Variable(x)`."""
    LIST = auto()
    """`torch.tensor([x, y])`."""
    NEW_LEAF = auto()
    """`requires_grad` is set on what has been cut off, which hides the error."""
    DISCRETE = auto()
    """`argmax`, a comparison or the like, which has no gradient."""
    FOREIGN = auto()
    """Computed outside torch."""
    NO_GRAD = auto()


@dataclass(frozen=True)
class Cut:
    """An operation that drops a value's graph."""

    kind: Kind
    node: ast.AST
    operand: ast.expr | None
    """What stays when the cut is taken out."""
    before: "Trace"
    """The trace of what goes into it."""

    @property
    def is_sure(self) -> bool:
        """Whether what it cuts off is shown to come from a model."""
        return self.before.reach is Reach.WEIGHTS or any(cut.is_sure for cut in self.before.cuts)


@dataclass(frozen=True, eq=False)
class Trace:
    """What is known about one value's link to the graph."""

    reach: Reach = Reach.NONE
    cuts: tuple[Cut, ...] = ()
    """Why nothing is reached, in the order of computation. Data and constants have none."""
    forwards: frozenset[ast.Call] = frozenset()
    """The calls of models that it is computed from."""
    is_ambiguous: bool = False
    """Several factors are cut off, and some are likely meant to be."""
    may_be_plain: bool = False
    """It may be a Python constant, whatever is done about the cuts."""
    is_number: bool = False
    """A cut has made it a Python number."""
    is_list: bool = False


DATA = Trace()
CONSTANT = Trace(may_be_plain=True)
UNKNOWN = Trace(Reach.UNKNOWN)


def either(choices: Iterable[Trace]) -> Trace:
    """A value that is one of these, or a container of them."""
    traces = list(choices)
    reach = max((trace.reach for trace in traces), default=Reach.UNKNOWN)
    return Trace(
        reach,
        tuple(dict.fromkeys(cut for trace in traces for cut in trace.cuts)) if reach is Reach.NONE else (),
        frozenset(call for trace in traces for call in trace.forwards),
        any(trace.is_ambiguous for trace in traces),
        any(trace.may_be_plain for trace in traces),
        any(trace.is_number for trace in traces),
        any(trace.is_list for trace in traces),
    )


def computed(operands: Iterable[Trace], *, is_sum: bool = False) -> Trace:
    """A value that is computed from all of these."""
    traces = list(operands) or [DATA]
    whole = either(traces)
    factors = {frozenset(trace.cuts) for trace in traces if trace.cuts}
    is_ambiguous = bool(factors) and not is_sum and not frozenset.intersection(*factors)
    return replace(
        whole,
        is_ambiguous=whole.is_ambiguous or is_ambiguous,
        may_be_plain=all(trace.may_be_plain for trace in traces),
        is_number=whole.is_number and all(trace.is_number or not trace.cuts for trace in traces),
    )


def cut_by(kind: Kind, node: ast.AST, operand: ast.expr | None, before: Trace) -> Trace:
    """The trace of a value once the node has cut it off.

    No cut is recorded for data, nor for an unknown value unless it is detached or under `no_grad`.
    """
    is_guess = before.reach is Reach.UNKNOWN and kind not in (Kind.DETACH, Kind.NO_GRAD)
    if is_guess or (before.reach is Reach.NONE and not before.cuts):
        return CONSTANT if kind is Kind.NUMBER else DATA
    cuts = (*before.cuts, Cut(kind, node, operand, before))
    return Trace(Reach.NONE, cuts, before.forwards, before.is_ambiguous, is_number=kind is Kind.NUMBER)


def either_lazily(choices: Iterable[Trace]) -> Trace:
    """Like `either`, but it stops at one that is not cut off: each may mean parsing more files."""
    found = []
    for trace in choices:
        found.append(trace)
        if trace.reach is not Reach.NONE:
            break
    return either(found)


def item_of(trace: Trace) -> Trace:
    return replace(trace, is_list=False)


def list_of(items: Trace) -> Trace:
    """A list of such items. `torch.stack` takes no nested lists, so these count as plain."""
    return replace(items, is_list=True, may_be_plain=items.may_be_plain or items.is_list)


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
