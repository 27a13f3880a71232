"""Tells what one step of a schedule stands for."""

import ast
import re
from enum import Enum

from codemods.analysis.local.scopes import parameters
from codemods.analysis.local.syntax import (
    Function,
    argument,
    assigned_in,
    calls_in,
    contains,
    enclosing_loops,
    executed,
    last_name,
    read_in,
    same_code,
)
from codemods.analysis.program import Program
from codemods.analysis.project.records import Origin
from codemods.analysis.values.slices import ingredients
from codemods.training import catalogue
from codemods.training.loops.levels import Level, Nesting, bound_of
from codemods.training.roles import scheduler_kind
from codemods.training.schedules.dimensions import ALL_UPDATES, Powers
from codemods.training.schedules.formulas import formulas_of, inner_lengths, parts_of
from codemods.training.schedules.lengths import (
    divides_by_batches,
    factors,
    is_len,
    is_number_of_batches,
    is_size_of_data,
    iterated_by,
    known_number,
    lengths_inside,
    lengths_of,
    quantities,
    shares_bound,
)

_DOCUMENTED_PER_EPOCH = frozenset({"StepLR", "MultiStepLR", "ExponentialLR", "CosineAnnealingLR"})
# A factor this close to 1 does next to nothing over a number of epochs.
_PER_UPDATE_GAMMA = 0.999
_BATCH_SIZE = re.compile(r"batch|(?<![a-z])bsz?(?![a-z])", re.IGNORECASE)

# No decay waits for this many epochs in a shorter run, and no warm-up lasts for this many.
_LONGEST_DECAY, _LONGEST_WARM_UP = 1000, 50


class Unit(Enum):
    UPDATE = "update"
    EPOCH = "epoch"


_DECLARED_UNITS = {catalogue.DECLARED[unit.value]: unit for unit in Unit}
_UPDATES = re.compile(r"steps?$|(?<![a-z])(it|iters?|iterations?|updates?)$", re.IGNORECASE)


def unit_of(program: Program, scheduler: ast.Call, nesting: Nesting) -> Unit | None:
    kind = scheduler_kind(program, scheduler) or ""
    if kind in catalogue.DECLARED.values():
        return _DECLARED_UNITS.get(kind)
    lengths = lengths_of(program, scheduler, kind)
    epochs = nesting.epochs if len(nesting.levels) > 1 else None
    sources = (
        factors(program, lengths, nesting.batches)
        if epochs
        else ingredients(program, *lengths, opaque=is_len)
    )
    if _counts_batches(program, sources, nesting.batches, epochs):
        return Unit.UPDATE
    follows_outer_loop = epochs is not None and shares_bound(program, sources, epochs)
    if epochs and follows_outer_loop and _is_bounded_by_updates(program, epochs, nesting.batches):
        return Unit.UPDATE
    if kind in catalogue.PER_UPDATE_SCHEDULERS:
        return (
            None
            if follows_outer_loop or _is_too_short_for_updates(program, scheduler, lengths, epochs)
            else Unit.UPDATE
        )
    if epochs and (follows_outer_loop or _is_per_epoch_by_custom(program, scheduler, kind, lengths, nesting)):
        return Unit.EPOCH
    if len(nesting.levels) == 1 and nesting.is_whole:
        if bound_of(program, nesting.batches.loop):
            return Unit.EPOCH
        # One pass over the data is one epoch, and so is each round of a loop that makes the scheduler anew.
        return None if enclosing_loops(scheduler) or _counts_in_epochs(program, lengths) else Unit.UPDATE
    return None


def stated_unit(program: Program, scheduler: ast.Call, nesting: Nesting) -> Unit | None:
    """The unit, if the schedule's length is computed from the number of batches or is that of the epochs."""
    kind, epochs, batches = scheduler_kind(program, scheduler) or "", nesting.epochs, nesting.batches
    if epochs is None or len(nesting.levels) == 1:
        return None
    if kind in catalogue.DECLARED.values():
        return _DECLARED_UNITS.get(kind)
    lengths = lengths_of(program, scheduler, kind)
    if kind.endswith(("LambdaLR", "MultiplicativeLR")):
        lengths = [length for given in lengths for length in lengths_inside(program, given, batches)]
    if _is_sized_for_another_level(program, scheduler, lengths, nesting):
        return None
    bound = bound_of(program, epochs.loop)
    counted = quantities(program, executed(bound)) if bound else set()
    powers = Powers(program, batches, epochs)
    if bound and lengths and counted and all(quantities(program, [length]) == counted for length in lengths):
        is_converted = any(powers.of(length) - {0} - powers.of(bound) for length in lengths)
        return None if is_converted or _is_bounded_by_updates(program, epochs, batches) else Unit.EPOCH
    lengths = [*lengths, *filter(None, [argument(scheduler, None, "steps_per_epoch")])]
    sources = factors(program, lengths, batches)
    # An ingredient may be cancelled, or reach the length on only some paths.
    if not any(powers.of(length) == {1} for length in lengths):
        return None
    if any(is_number_of_batches(program, node, batches) for node in sources):
        return Unit.UPDATE
    # The size of the data may scale a number of epochs too, so something else has to point to updates.
    is_for_updates = (
        kind in catalogue.PER_UPDATE_SCHEDULERS
        or shares_bound(program, sources, epochs)
        or any(_BATCH_SIZE.search(last_name(node)) for node in sources)
    )
    has_size = any(is_size_of_data(program, node, batches) for node in sources)
    inner = bound_of(program, batches.loop)
    rounds = quantities(program, executed(inner)) if inner else set()
    has_size |= bool(rounds) and rounds <= quantities(program, sources) - counted
    return Unit.UPDATE if is_for_updates and has_size else None


def _is_sized_for_another_level(
    program: Program, scheduler: ast.Call, lengths: list[ast.expr], nesting: Nesting
) -> bool:
    """Whether an outer loop runs through the data that sizes it, as when each batch makes several updates."""
    batches = nesting.batches
    given = [*lengths, *filter(None, [argument(scheduler, None, "steps_per_epoch")])]
    data = _measured(program, factors(program, given, batches))
    inner = bound_of(program, batches.loop)
    for level in nesting.levels[1:]:
        if _is_bounded_by_updates(program, level, batches):
            continue
        bound = bound_of(program, level.loop)
        if bound and inner and any(same_code(n, bound) and same_code(n, inner) for n in lengths):
            return True  # it fits either loop
        taken = [level.loop.iter] if isinstance(level.loop, ast.For) and not bound else []
        if not data & iterated_by(program, batches.loop):
            draws = (call for call in calls_in(level.loop) if last_name(call) == "next")
            taken += [call for call in draws if not contains(batches.loop, call)]
        parts = ingredients(program, *taken, opaque=is_len) if taken else []
        read = {o for part in parts if isinstance(part, ast.expr) for o in program.values.objects(part)}
        if data & (read | _measured(program, factors(program, [bound], batches) if bound else [])):
            return True
    return False


def _measured(program: Program, nodes: list[ast.AST]) -> set[Origin]:
    """What the `len` calls among the nodes are taken of."""
    calls = (node for node in nodes if isinstance(node, ast.Call) and is_len(node))
    return {origin for call in calls for origin in program.values.objects(call.args[0])}


def likely_unit(program: Program, scheduler: ast.Call, nesting: Nesting) -> Unit | None:
    """Where `unit_of` has no answer: by the size of its lengths beside the number of epochs, or by names."""
    epochs = nesting.epochs
    if epochs is None:
        return None
    lengths = _all_lengths(program, scheduler)
    sources = factors(program, lengths, nesting.batches)
    if _counts_batches(program, sources, nesting.batches, epochs):
        return Unit.UPDATE
    if shares_bound(program, sources, epochs):
        return Unit.EPOCH
    names = [last_name(node) for node in sources]
    if any("epoch" in name.lower() for name in names) and not any(map(_UPDATES.search, names)):
        return Unit.EPOCH
    bound = bound_of(program, epochs.loop)
    count = known_number(program, bound) if bound else None
    size = max(
        (known_number(program, n) or 0 for given in lengths for n in _items(program, given)), default=0
    )
    counts = [name for f in formulas_of(program, scheduler) for name in f.counts if "." not in name]
    counts_epochs = any("epoch" in name for name in counts)
    # Too few steps leave a warm-up at its lowest rate. Too many ruin a decay, which needs more proof.
    if warms_up(program, scheduler):
        if count and size > max(count, _LONGEST_WARM_UP if counts_epochs else 0):
            return Unit.UPDATE
        if any(map(_UPDATES.search, names if counts_epochs else (*names, *counts))):
            return Unit.UPDATE
    elif (count and size > max(count, _LONGEST_DECAY)) or any(map(ALL_UPDATES.search, names)):
        return Unit.UPDATE
    return Unit.EPOCH if counts_epochs or _fit_in(program, lengths, epochs) else None


def _all_lengths(program: Program, scheduler: ast.Call) -> list[ast.expr]:
    """With those inside its own formulas, and those of the schedulers that it chains."""
    found: list[ast.expr] = []
    for part in parts_of(program, scheduler):
        found += inner_lengths(program, part) or lengths_of(
            program, part, scheduler_kind(program, part) or ""
        )
    return found


def warms_up(program: Program, scheduler: ast.Call) -> bool:
    """Whether it starts below its base rate, so that too few steps leave the whole run there."""
    parts = parts_of(program, scheduler)
    starts_low = any(last_name(p) == "LinearLR" and not argument(p, 2, "end_factor") for p in parts)
    formulas = [formula for part in parts for formula in formulas_of(program, part)]
    return (starts_low and bool(_all_lengths(program, scheduler))) or any(f.rises for f in formulas)


def _is_bounded_by_updates(program: Program, outer: Level, batches: Level) -> bool:
    """`while step < max_steps`, or `range(max_steps // len(loader))`."""
    if isinstance(outer.loop, ast.While):
        counted = {
            name
            for node in program.calls.all_run_by(outer.statement)
            if isinstance(node, ast.AugAssign)
            for name in assigned_in(node)
        }
        return bool(read_in(outer.loop.test) & counted)
    bound = bound_of(program, outer.loop)
    parts = ingredients(program, bound, opaque=is_len) if bound else []
    return any(divides_by_batches(program, node, batches) for node in parts)


def _is_too_short_for_updates(
    program: Program, scheduler: ast.Call, lengths: list[ast.expr], epochs: Level | None
) -> bool:
    per_epoch = argument(scheduler, None, "steps_per_epoch")
    return epochs is not None and (
        _fit_in(program, lengths, epochs) or (per_epoch is not None and known_number(program, per_epoch) == 1)
    )


def _fit_in(program: Program, lengths: list[ast.expr], epochs: Level) -> bool:
    """Whether the lengths are known, and none exceeds a known number of epochs."""
    bound = bound_of(program, epochs.loop)
    count = known_number(program, bound) if bound else None
    sizes = [known_number(program, size) for given in lengths for size in _items(program, given)]
    return count is not None and bool(sizes) and all(size is not None and size <= count for size in sizes)


def _counts_in_epochs(program: Program, lengths: list[ast.expr]) -> bool:
    """Whether they are functions that call their parameter `epoch`."""
    functions = [origin for given in lengths for origin in program.values.objects(given)]
    return bool(functions) and all(
        isinstance(f, Function | ast.Lambda) and any("epoch" in p.arg for p in parameters(f)[:1])
        for f in functions
    )


def _counts_batches(program: Program, sources: list[ast.AST], batches: Level, epochs: Level | None) -> bool:
    for node in sources:
        if is_size_of_data(program, node, batches):
            return True
        # Epochs times something that is not a fixed fraction is a number of updates.
        if epochs and isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult):
            for one, other in ((node.left, node.right), (node.right, node.left)):
                if shares_bound(program, executed(one), epochs) and _is_count(program, other):
                    return True
    return epochs is not None and shares_bound(program, sources, batches)


def _is_count(program: Program, node: ast.expr) -> bool:
    number = known_number(program, node)
    is_named_so = any(
        word in last_name(node).lower() for word in ("steps", "iters", "iterations", "batches", "per_epoch")
    )
    return is_named_so or (not isinstance(node, ast.Constant) and isinstance(number, int) and number > 4)


def _is_per_epoch_by_custom(
    program: Program, scheduler: ast.Call, kind: str, lengths: list[ast.expr], nesting: Nesting
) -> bool:
    """Whether it is written as PyTorch's documentation writes per-epoch schedules."""
    name = kind.rpartition(".")[2]
    if name not in _DOCUMENTED_PER_EPOCH or program.classes.made_by(scheduler):
        return _counts_in_epochs(program, lengths) and likely_unit(program, scheduler, nesting) is Unit.EPOCH
    if name != "ExponentialLR":
        return nesting.epochs is not None and _fit_in(program, lengths, nesting.epochs)
    is_computed = any(
        isinstance(o, ast.BinOp | ast.Call) for gamma in lengths for o in program.values.origins(gamma)
    )
    return not is_computed and all(
        (known_number(program, gamma) or 0) < _PER_UPDATE_GAMMA for gamma in lengths
    )


def _items(program: Program, node: ast.expr) -> list[ast.expr]:
    lists = [o for o in program.values.origins(node) if isinstance(o, ast.List | ast.Tuple)]
    return [item for found in lists for item in found.elts] or [node]
