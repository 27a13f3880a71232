"""What the length of a schedule counts, compared with the updates that a Trainer makes."""

import ast
from collections import Counter
from dataclasses import dataclass, field
from fractions import Fraction

from codemods.analysis.local.definitions import assigned_value, reaching
from codemods.analysis.local.syntax import argument, dotted, is_load, last_name
from codemods.analysis.program import Program
from codemods.training import catalogue
from codemods.training.roles import scheduler_kind
from codemods.training.trainer.trainers import Trainer

_DEFAULTS = {"num_train_epochs": 3, "per_device_train_batch_size": 8, "gradient_accumulation_steps": 1}
_ROUNDINGS = frozenset({"int", "float", "round", "ceil", "floor"})
_DEVICE_COUNTS = frozenset({"world_size", "n_gpu", "get_world_size", "device_count", "num_processes"})
_TOTALS = {
    "get_scheduler": (3, "num_training_steps"),
    "OneCycleLR": (2, "total_steps"),
    "CosineAnnealingLR": (1, "T_max"),
    "PolynomialLR": (1, "total_iters"),
    "LinearLR": (3, "total_iters"),
}
# A factor this far from 1, applied after every update, ends learning within a few hundred.
_STEEP_DECAY = 0.96
_SAMPLES = "samples"


@dataclass
class Product:
    """A number as a coefficient times powers of unknowns, rounding aside."""

    coefficient: Fraction = Fraction(1)
    powers: Counter[object] = field(default_factory=Counter)

    def times(self, other: "Product", power: int = 1) -> "Product":
        powers = Counter(self.powers)
        powers.update({unknown: count * power for unknown, count in other.powers.items()})
        return Product(self.coefficient * other.coefficient**power, powers)


def _unknown(key: object) -> Product:
    return Product(powers=Counter([key]))


class Sizes:
    """Reads arithmetic in terms of one Trainer's settings."""

    def __init__(self, program: Program, trainer: Trainer) -> None:
        self._program = program
        self._trainer = trainer
        self._known: dict[ast.expr, Product] = {}

    def setting(self, name: str) -> Product:
        if given := self._trainer.arguments.value(name):
            return self.of(given)
        is_default = name in _DEFAULTS and self._trainer.arguments.lacks(name)
        return Product(Fraction(_DEFAULTS[name])) if is_default else _unknown(name)

    def batches_per_epoch(self) -> Product:
        return _unknown(_SAMPLES).times(self.setting("per_device_train_batch_size"), -1)

    def of(self, node: ast.expr) -> Product:
        """The number that the expression comes to."""
        if node not in self._known:
            self._known[node] = _unknown(node)  # what it stays to a term that depends on itself
            self._known[node] = self._evaluate(node)
        return self._known[node]

    def _evaluate(self, node: ast.expr) -> Product:
        if inner := self.inside(node):
            return self.of(inner)
        match node:
            case ast.Constant(value=int(number) | float(number)) if 0 < number < float("inf"):
                return Product(Fraction(number))
            case ast.BinOp(op=ast.Mult() | ast.Div() | ast.FloorDiv()):
                power = 1 if isinstance(node.op, ast.Mult) else -1
                return self.of(node.left).times(self.of(node.right), power)
            case ast.UnaryOp(ast.USub(), ast.BinOp(ast.UnaryOp(ast.USub(), whole), ast.FloorDiv(), part)):
                return self.of(whole).times(self.of(part), -1)
            case ast.Call(func=ast.Name(id="len"), args=[sized]):
                return self._length(sized)
            case ast.Attribute(attr="num_rows"):
                return _unknown(_SAMPLES)
            case _ if last_name(node) in _DEVICE_COUNTS:
                return Product()
            case ast.Attribute(value=holder, attr=name):
                if self._program.values.objects(holder) == {self._trainer.arguments_call}:
                    return self.setting(f"per_device_{name}" if name == "train_batch_size" else name)
        origins = self._program.values.origins(node)
        if len(origins) == 1 and isinstance(origins[0], ast.expr) and origins[0] is not node:
            return self.of(origins[0])
        return _unknown(frozenset(origins))

    def inside(self, node: ast.expr) -> ast.expr | None:
        """The expression that the node only names or rounds."""
        match node:
            case ast.Call(args=[inner], keywords=[]) if last_name(node) in _ROUNDINGS:
                return inner
            case ast.Call(
                func=ast.Name(id="max"), args=[ast.Constant(value=1), inner] | [inner, ast.Constant(value=1)]
            ):
                return inner
            case ast.BinOp(ast.BinOp(inner, ast.Add()), ast.Sub(), ast.Constant(value=1)):
                return inner
            case ast.BinOp(ast.BinOp(op=ast.FloorDiv()) as inner, ast.Add(), ast.Constant(value=1)):
                return inner
            case ast.Name() | ast.Attribute() if is_load(node) and (variable := dotted(node)):
                found = reaching(node, variable)
                source = assigned_value(found.binders[0]) if len(found.binders) == 1 else None
                return source[0] if source and not source[1] and not found.from_entry else None
        return None

    def _length(self, sized: ast.expr) -> Product:
        match list(self._program.values.objects(sized)):
            case [ast.Call() as loader] if last_name(loader) == "DataLoader":
                batch = argument(loader, 1, "batch_size")
                return _unknown(_SAMPLES).times(self.of(batch), -1) if batch else _unknown(loader)
        return _unknown(_SAMPLES)


def total_of(program: Program, scheduler: ast.Call) -> ast.expr | None:
    """The argument that says after how many steps the schedule ends."""
    kind = program.callee_name(scheduler).rpartition(".")[2]
    if kind.endswith("_with_warmup") and "constant" not in kind:
        return argument(scheduler, 2, "num_training_steps")
    return argument(scheduler, *_TOTALS[kind]) if kind in _TOTALS else None


def runs_by_epochs(trainer: Trainer) -> bool:
    """Whether `num_train_epochs` sets the length of the run; a positive `max_steps` overrides it."""
    limits = (ast.unparse(setting.value) for setting in trainer.arguments.all("max_steps"))
    return trainer.arguments_call is not None and all(limit == "-1" for limit in limits)


def is_sized_in_epochs(program: Program, trainer: Trainer, scheduler: ast.Call) -> bool:
    kind = scheduler_kind(program, scheduler) or ""
    if program.classes.made_by(scheduler) or not runs_by_epochs(trainer):
        return False
    sizes = Sizes(program, trainer)
    epochs, short = sizes.setting("num_train_epochs"), kind.rpartition(".")[2]
    if total := total_of(program, scheduler):
        return short != "LinearLR" and sizes.of(total) == epochs
    if short not in ("StepLR", "MultiStepLR", "ExponentialLR"):
        return False
    given = argument(scheduler, 1 if short == "ExponentialLR" else 2, "gamma")
    gamma = sizes.of(given) if given else Product(Fraction(1, 10))
    if gamma.powers or gamma.coefficient > _STEEP_DECAY:
        return False
    if short == "ExponentialLR":
        return True
    period = argument(scheduler, *catalogue.SCHEDULE_LENGTHS[short][0])
    steps = [sizes.of(item) for item in getattr(period, "elts", [period]) if item]
    longest = 1 if epochs.powers else epochs.coefficient
    return bool(steps) and all(not step.powers and step.coefficient <= longest for step in steps)
