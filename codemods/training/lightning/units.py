"""Tells whether a schedule counts updates, where no training loop is there to show it."""

import ast
import re
from enum import Enum, auto

from codemods.analysis.local.scopes import class_of_self, parameters
from codemods.analysis.local.syntax import Function, argument, arguments, executed, last_name
from codemods.analysis.program import Program
from codemods.analysis.values.slices import ingredients
from codemods.source.file import file_of, parent
from codemods.training import catalogue
from codemods.training.lightning.config import creations, is_plateau
from codemods.training.lightning.modules import trainer_options
from codemods.training.roles import optimizer_given_to, scheduler_kind
from codemods.training.schedules.lengths import is_len

_TRAINER_COUNTS = frozenset({"estimated_stepping_batches", "num_training_batches"})
_LENGTH_KEYWORD = re.compile(r"step|epoch|warm|iter")
_UPDATES = re.compile(r"steps|iters|iterations|batches|updates|per_epoch", re.IGNORECASE)
_EPOCHS = re.compile(r"(?<!per_)epoch", re.IGNORECASE)
# With no Trainer in sight, a schedule at least this long is not taken to count epochs.
_TOO_MANY_EPOCHS = 1000


class Evidence(Enum):
    SHOWN = auto()
    LIKELY = auto()


def counts_updates(program: Program, scheduler: ast.Call) -> Evidence | None:
    if is_plateau(program, scheduler):
        return None
    lengths = _lengths(program, scheduler)
    functions = [
        o for n in lengths for o in program.values.objects(n) if isinstance(o, Function | ast.Lambda)
    ]
    counters = [p.arg for function in functions for p in parameters(function) if p.arg != "self"]
    sources = _sources(program, *lengths)
    if any(map(_EPOCHS.search, counters[:1])) or (not functions and _divides_into_epochs(program, sources)):
        return None
    if _scales_counter(program, sources, counters[:1]):
        return None
    if any(_counts_batches(program, node) for node in sources):
        return Evidence.SHOWN
    if per_epoch := argument(
        scheduler, 4 if last_name(scheduler) == "OneCycleLR" else None, "steps_per_epoch"
    ):
        return None if _number(program, per_epoch) == 1 else Evidence.SHOWN
    names = [name for node in sources if (name := last_name(node)) and not isinstance(node, ast.keyword)]
    is_per_update = scheduler_kind(program, scheduler) in catalogue.PER_UPDATE_SCHEDULERS
    if any(map(_EPOCHS.search, names)):
        products = (n for n in sources if isinstance(n, ast.BinOp) and isinstance(n.op, ast.Mult))
        factors = ((_is_named(n, _EPOCHS), _is_named(n, _UPDATES)) for n in products)
        return (Evidence.SHOWN if is_per_update else Evidence.LIKELY) if any(map(all, factors)) else None
    numbers = [_number(program, given) for given in lengths]
    if (
        numbers
        and None not in numbers
        and not _outlasts_training(program, scheduler, max(n or 0 for n in numbers))
    ):
        return None
    in_updates = [name for name in names if _UPDATES.search(name)]
    if is_per_update:
        # OneCycleLR raises once it is stepped past its length, so a name is too little to go on.
        is_named = bool(in_updates) and last_name(scheduler) != "OneCycleLR"
        is_measured = bool(numbers) and None not in numbers and _most_epochs(program, scheduler) is not None
        return Evidence.SHOWN if is_named or is_measured else Evidence.LIKELY
    is_warm_up = any("warm" in name.lower() for name in in_updates)
    return Evidence.LIKELY if is_warm_up or "max_steps" in in_updates else None


def _lengths(program: Program, scheduler: ast.Call) -> list[ast.expr]:
    """The arguments that count the scheduler's steps, with those of the schedulers that it chains."""
    kind = (scheduler_kind(program, scheduler) or "").rpartition(".")[2]
    optimizer = optimizer_given_to(program, scheduler)
    if program.classes.made_by(scheduler) or kind.endswith("_warmup"):
        return [given for given in arguments(scheduler) if given is not optimizer]
    found = [argument(scheduler, *slot) for slot in catalogue.SCHEDULE_LENGTHS.get(kind, ())]
    found += [
        k.value for k in scheduler.keywords if _LENGTH_KEYWORD.search(k.arg or "") and k.arg != "last_epoch"
    ]
    chained = argument(scheduler, int(kind == "SequentialLR"), "schedulers")
    if chained and kind in ("SequentialLR", "ChainedScheduler"):
        parts = (part for o in program.values.objects(chained) for part in getattr(o, "elts", ()))
        inner = (made for part in parts for made in creations(program, part) if made is not scheduler)
        found += [length for made in inner for length in _lengths(program, made)]
    return list(dict.fromkeys(filter(None, found)))


def _sources(program: Program, *roots: ast.AST) -> list[ast.AST]:
    """What the numbers are computed from, short of the objects that merely hold them."""

    def is_holder(node: ast.AST) -> bool:
        return isinstance(parent(node), ast.Attribute | ast.Subscript)

    found = ingredients(program, *roots, opaque=lambda node: is_len(node) or is_holder(node))
    saved = [parameter for node in found if (parameter := _saved_parameter(program, node))]
    found += ingredients(program, *saved, opaque=lambda node: is_len(node) or is_holder(node))
    return [node for node in found if not is_holder(node)]


def _saved_parameter(program: Program, node: ast.AST) -> ast.arg | None:
    """The constructor's parameter behind `self.hparams.name`."""
    match node:
        case ast.Attribute(value=ast.Attribute(value=base, attr="hparams")) if cls := class_of_self(base):
            constructors = program.classes.declared(program.classes.lineage(cls), "__init__")
            named = (p for f in constructors if isinstance(f, Function) for p in parameters(f))
            return next((parameter for parameter in named if parameter.arg == node.attr), None)
    return None


def _scales_counter(program: Program, sources: list[ast.AST], counters: list[str]) -> bool:
    """`lambda n: rate_at(n * len(loader))` turns epochs into updates itself."""
    products = (n for n in sources if isinstance(n, ast.BinOp) and isinstance(n.op, ast.Mult))
    return any(
        any(last_name(node) in counters for node in executed(one))
        and any(_counts_batches(program, node) for node in _sources(program, other))
        and not any(last_name(node) in counters for node in _sources(program, other))
        for product in products
        for one, other in ((product.left, product.right), (product.right, product.left))
    )


def _counts_batches(program: Program, node: ast.AST) -> bool:
    if isinstance(node, ast.Call) and is_len(node):
        made = (o for o in program.values.objects(node.args[0]) if isinstance(o, ast.Call))
        names = map(last_name, (node.args[0], *made))
        return any(name == "DataLoader" or name.endswith("loader") for name in names)
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Div | ast.FloorDiv):
        return any(map(is_len, executed(node.left))) and "batch_size" in map(last_name, executed(node.right))
    if isinstance(node, ast.Attribute) and node.attr == "max_steps":
        return last_name(node.value) == "trainer"
    return isinstance(node, ast.Attribute) and node.attr in _TRAINER_COUNTS


def _divides_into_epochs(program: Program, sources: list[ast.AST]) -> bool:
    """`total_steps // steps_per_epoch`."""
    divisors = (
        n.right for n in sources if isinstance(n, ast.BinOp) and isinstance(n.op, ast.Div | ast.FloorDiv)
    )
    return any(
        _counts_batches(program, node)
        or (_UPDATES.search(last_name(node)) and "accum" not in last_name(node))
        for divisor in divisors
        if "accum" not in last_name(divisor)
        for node in _sources(program, divisor)
    )


def _is_named(product: ast.BinOp, pattern: re.Pattern[str]) -> bool:
    return any(pattern.search(last_name(node)) for node in executed(product))


def _number(program: Program, node: ast.expr) -> float | None:
    value = getattr(program.values.constant(_saved_parameter(program, node) or node), "value", None)
    return value if isinstance(value, int | float) else None


def _outlasts_training(program: Program, scheduler: ast.Call, length: float) -> bool:
    """Whether the schedule, stepped once per epoch, would be far from its end when training stops."""
    epochs = _most_epochs(program, scheduler)
    return length > 2 * epochs if epochs else length >= _TOO_MANY_EPOCHS


def _most_epochs(program: Program, scheduler: ast.Call) -> float | None:
    given = trainer_options(program, "max_epochs")
    epochs = [_number(program, n) for n in [n for n in given if file_of(n) is file_of(scheduler)] or given]
    known = [count for count in epochs if count and count > 0]
    return max(known) if known and len(known) == len(epochs) else None
