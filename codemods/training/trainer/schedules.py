"""What the length of a schedule counts, compared with the updates that a Trainer makes."""

import ast

from codemods.analysis.local.syntax import argument, last_name
from codemods.analysis.program import Program
from codemods.analysis.values.numbers import Amount, Arithmetic
from codemods.analysis.values.trails import Lead, sole_source
from codemods.training.loops.quantities import is_loader
from codemods.training.loops.sizes import product_of
from codemods.training.schedules.lengths import lengths_of, milestones_in, total_factors
from codemods.training.schedules.schedulers import kind_name
from codemods.training.trainer.trainers import Trainer

_DEFAULTS = {"num_train_epochs": 3, "per_device_train_batch_size": 8, "gradient_accumulation_steps": 1}
_ROUNDINGS = frozenset({"int", "float", "round", "ceil", "floor"})
_DEVICE_COUNTS = frozenset({"world_size", "n_gpu", "get_world_size", "device_count", "num_processes"})
# A factor this far from 1, applied after every update, ends learning within a few hundred.
_STEEP_DECAY = 0.96
_SAMPLES = Amount.unknown("samples")


class TrainerSizes(Arithmetic):
    """Evaluates arithmetic in terms of one Trainer's settings and the number of its samples."""

    def __init__(self, program: Program, trainer: Trainer) -> None:
        super().__init__(program)
        self._trainer = trainer

    def setting(self, name: str) -> Amount:
        """The value of a field of the TrainingArguments."""
        if given := self._trainer.arguments.value(name):
            return self.of(given)
        is_default = name in _DEFAULTS and self._trainer.arguments.lacks(name)
        return Amount.of(_DEFAULTS[name]) if is_default else Amount.unknown(name)

    def batches_per_epoch(self) -> Amount:
        return _SAMPLES / self.setting("per_device_train_batch_size")

    def _evaluate(self, lead: Lead) -> Amount:
        if inner := self.unwrapped(lead.node):
            return self.of(inner)
        match node := lead.node:
            case ast.Call(func=ast.Name(id="len"), args=[sized]):
                return self._length(sized)
            case ast.Attribute(attr="num_rows"):
                return _SAMPLES
            case _ if last_name(node) in _DEVICE_COUNTS:
                return Amount.of(1)
            case ast.Attribute(value=holder, attr=name):
                if self.program.values.objects(holder) == {self._trainer.arguments_call}:
                    return self.setting(f"per_device_{name}" if name == "train_batch_size" else name)
        return super()._evaluate(lead)

    def unwrapped(self, node: ast.AST) -> ast.expr | None:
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
        source = sole_source(Lead(node))
        return source.node if source and isinstance(source.node, ast.expr) else None

    def _length(self, sized: ast.expr) -> Amount:
        match list(self.program.values.objects(sized)):
            case [ast.Call() as loader] if is_loader(loader):
                batch = argument(loader, 1, "batch_size")
                return _SAMPLES / self.of(batch) if batch else Amount.unknown(loader)
        return _SAMPLES


def runs_by_epochs(trainer: Trainer) -> bool:
    """Whether `num_train_epochs` sets the length of the run; a positive `max_steps` overrides it."""
    limits = (ast.unparse(setting.value) for setting in trainer.arguments.named("max_steps"))
    return trainer.arguments_call is not None and all(limit == "-1" for limit in limits)


def is_sized_in_epochs(program: Program, trainer: Trainer, scheduler: ast.Call) -> bool:
    """Whether the schedule's length or decay only makes sense if it is stepped once per epoch."""
    if program.classes.made_by(scheduler) or not runs_by_epochs(trainer):
        return False
    sizes = TrainerSizes(program, trainer)
    epochs = sizes.setting("num_train_epochs")
    kind = kind_name(program, scheduler)
    if total := total_factors(program, scheduler):
        return product_of(sizes, total) == epochs
    if kind not in ("StepLR", "MultiStepLR", "ExponentialLR"):
        return False
    given = argument(scheduler, 1 if kind == "ExponentialLR" else 2, "gamma")
    gamma = sizes.of(given).number if given else 0.1
    if gamma is None or not 0 < gamma <= _STEEP_DECAY:
        return False
    if kind == "ExponentialLR":
        return True
    steps = [sizes.of(item).number for item in milestones_in(program, lengths_of(program, scheduler))]
    return bool(steps) and all(step is not None and 0 < step <= (epochs.number or 1) for step in steps)
