"""How many rounds a loop runs and how many items a loader has, as symbolic numbers."""

import ast
import math
from collections.abc import Iterable
from dataclasses import dataclass

from codemods.analysis.local.syntax import Loop, argument, has_unpacking, last_name
from codemods.analysis.program import Program
from codemods.analysis.project.records import Origin, Part
from codemods.analysis.values.numbers import Amount, Arithmetic
from codemods.analysis.values.trails import Lead
from codemods.training.loops.levels import phases_of
from codemods.training.loops.quantities import is_len, is_loader, known_number

_KEEPS_LENGTH = frozenset({"enumerate", "tqdm", "iter", "track", "list", "tuple", "TensorDataset"})
_LENGTH = ("__len__",)
"""The path of a lead that stands for the length of its node."""
_SIZED_BY_FIRST = frozenset({"torch.randn", "torch.rand", "torch.ones", "torch.zeros"})


@dataclass(frozen=True)
class Size:
    """The unknown length of a collection."""

    of: frozenset[Origin]


class LoopSizes(Arithmetic):
    """Counts rounds and items. An estimate ignores rounding and takes options at their defaults."""

    def __init__(self, program: Program, *, is_exact: bool) -> None:
        super().__init__(program)
        self._is_exact = is_exact

    def _evaluate(self, lead: Lead) -> Amount:
        if lead.path == _LENGTH:
            return self._length(lead) or self._unknown(lead)
        number = None if self._is_exact else known_number(self.program, lead.node)
        return Amount.of(number) if number is not None and math.isfinite(number) else super()._evaluate(lead)

    def _unknown(self, lead: Lead) -> Amount:
        origins = frozenset(self.program.values.objects(lead.node) or [lead.node])
        return Amount.unknown(Size(origins) if lead.path == _LENGTH else origins)

    def rounds(self, loop: Loop) -> Amount:
        """The most rounds that the loop runs; it may be left early."""
        if phases_of(loop):
            return Amount.of(len(phases_of(loop)) if self._is_exact else 1)
        return (
            Amount.unknown(Size(frozenset([loop]))) if isinstance(loop, ast.While) else self.size(loop.iter)
        )

    def size(self, node: ast.expr) -> Amount:
        """The number of items in a collection."""
        return self.of(Lead(node, _LENGTH))

    def _length(self, lead: Lead) -> Amount | None:
        match list(self.program.values.objects(lead.node)):
            case [Part(whole=ast.Call() as loader, key="dataset")] if is_loader(loader):
                dataset = argument(loader, 0, "dataset")
                return self.size(dataset) if dataset else None
            case [ast.Call() as call]:
                return self._size_made_by(call)
        return None

    def _computed(self, node: ast.AST) -> Amount | None:
        return self.size(node.args[0]) if is_len(node) else super()._computed(node)

    def _rounded(self, amount: Amount, *, is_up: bool) -> Amount:
        is_whole = all(f.denominator == 1 and all(n > 0 for _, n in product) for product, f in amount.terms)
        if not self._is_exact or is_whole:
            return amount
        if amount.number is None:
            return Amount.unknown((amount, is_up))
        return Amount.of(math.ceil(amount.number) if is_up else math.floor(amount.number))

    def _size_made_by(self, call: ast.Call) -> Amount | None:
        name = last_name(call)
        if has_unpacking(call) or self.program.calls.links(call):
            return None
        if is_loader(call):
            return self._batches_of(call)
        if name in ("range", "trange") and call.args:
            start = self.of(call.args[0]) if len(call.args) > 1 else Amount.of(0)
            span = self.of(call.args[:2][-1]) - start
            return self._rounded(span / self.of(call.args[2]), is_up=True) if call.args[2:] else span
        if name in _KEEPS_LENGTH and call.args:
            return self.size(call.args[0])
        if self.program.callee_name(call) in _SIZED_BY_FIRST and len(call.args) > 1:
            return self.of(call.args[0])
        return None

    def _batches_of(self, loader: ast.Call) -> Amount | None:
        dataset, batch = argument(loader, 0, "dataset"), argument(loader, 1, "batch_size")
        if dataset is None or argument(loader, 3, "sampler") or argument(loader, 4, "batch_sampler"):
            return None
        drops = argument(loader, None, "drop_last")
        if drops and not isinstance(drops, ast.Constant) and self._is_exact:
            return None
        batches = self.size(dataset) / (self.of(batch) if batch else Amount.of(1))
        return self._rounded(batches, is_up=not getattr(drops, "value", False))


def product_of(sizes: Arithmetic, factors: Iterable[ast.expr]) -> Amount:
    return math.prod(map(sizes.of, factors), start=Amount.of(1))
