"""Sets a schedule's length against the number of steps that it is about to get."""

import ast
import re
from collections.abc import Sequence
from fractions import Fraction
from typing import TypeGuard

from codemods.findings import CannotFix, place
from codemods.fixes.stepping.crossing import is_resumed
from codemods.fixes.stepping.step import Step
from codemods.queries import (
    Amount,
    Comprehension,
    Program,
    ancestors,
    argument,
    arguments,
    assigned_value,
    attribute_on,
    class_of_self,
    code_of,
    conditions_of,
    contains,
    dotted,
    executed,
    flow_from,
    has_unpacking,
    ingredients,
    is_load,
    last_name,
    leaves_block,
    parent,
    statement_of,
)
from codemods.training.loops.accumulation import batches_per_update
from codemods.training.loops.levels import Level, Nesting
from codemods.training.loops.sizes import LoopSizes, Size
from codemods.training.roles import scheduler_kind, uses_of
from codemods.training.schedules.formulas import COUNTS, Slope, formulas_of, inner_lengths, parts_of
from codemods.training.schedules.lengths import divisor_of, is_len, is_size_of_data, lengths_of, quantities

_ENDING_AT_ZERO = {
    "PolynomialLR": (1, "total_iters"),
    "get_scheduler": (3, "num_training_steps"),
    "get_linear_schedule_with_warmup": (2, "num_training_steps"),
    "get_cosine_schedule_with_warmup": (2, "num_training_steps"),
    "get_cosine_with_hard_restarts_schedule_with_warmup": (2, "num_training_steps"),
    "get_cosine_with_min_lr_schedule_with_warmup": (2, "num_training_steps"),
    "get_polynomial_decay_schedule_with_warmup": (2, "num_training_steps"),
}
_ONE_BATCH = re.compile(r"(train_)?(batch(_?size)?|bs)|world_size", re.IGNORECASE)
_TOO_SHORT, _TOO_LONG = Fraction(2, 3), Fraction(2)


class Run:
    """The loops that will repeat a step, for each way of getting to it."""

    def __init__(
        self, program: Program, found: Sequence[Nesting], after: ast.stmt, *, has_twin: bool = False
    ) -> None:
        """`has_twin` if the step is written in other places too."""
        self._program = program
        self._has_twin = has_twin
        self.found = found
        self._levels = {nesting: _levels_repeating(program, nesting, after) for nesting in found}
        periods = [batches_per_update(program, n) for n in found if self._levels[n] == n.levels]
        is_per_batch = any(n.batches.statement is after and not _is_update(n, after) for n in found)
        self.period = None if is_per_batch else next(filter(None, periods), None)

    def steps(self, sizes: LoopSizes) -> Amount:
        total = Amount.of(0)
        for loops in {tuple(level.loop for level in levels) for levels in self._levels.values()}:
            rounds = Amount.of(1)
            for loop in loops:
                rounds *= sizes.rounds(loop)
            total += rounds
        return total

    @property
    def is_counted(self) -> bool:
        """Whether `steps` is an upper bound."""
        updates = [n.route[0] for n, levels in self._levels.items() if levels == n.levels]
        around = (above for nesting in self.found for call in nesting.route for above in ancestors(call))
        if (
            self._has_twin
            or len(set(updates)) < len(updates)
            or any(isinstance(a, Comprehension) for a in around)
        ):
            return False
        return all(n.is_whole and not n.is_repeated and not n.gaps for n in self.found)

    def may_stop_by(self, lengths: list[ast.expr]) -> bool:
        """Whether the loops may be left early, as in `if step == max_steps: break`."""
        counted = quantities(self._program, ingredients(self._program, *lengths))
        for nesting, levels in self._levels.items():
            for level in levels:
                for node in executed(level.loop):
                    if isinstance(node, ast.Break | ast.Return):
                        tests = [n for c in conditions_of(node, level.loop) for n in executed(c.test)]
                        if level is nesting.batches or counted & quantities(self._program, tests):
                            return True
        return False


def _is_update(nesting: Nesting, statement: ast.stmt) -> bool:
    return statement_of(nesting.route[0]) is statement


def _levels_repeating(program: Program, nesting: Nesting, after: ast.stmt) -> tuple[Level, ...]:
    return tuple(
        level
        for level in nesting.levels
        if level.loop is not after
        and (contains(level.loop, after) or program.calls.reaches(level.loop, after))
    )


def follow_batches(program: Program, schedulers: Sequence[ast.Call], found: Sequence[Nesting]) -> Step | None:
    """A step with every batch, where the length counts batches and only some of them end in an update."""
    run = Run(program, found, statement_of(found[0].route[0]))
    if run.period is None:
        return None
    verdicts = {_counts_batches(program, scheduler, run, run.period) for scheduler in schedulers}
    if True not in verdicts:
        return None
    last = max((nesting.batches for nesting in found), key=lambda level: level.statement.lineno)
    earlier = last.loop.body[: last.loop.body.index(last.statement) + 1]
    skips = any(isinstance(n, ast.Continue) for s in earlier if leaves_block(s) for n in executed(s))
    if len(verdicts) > 1 or skips or any(nesting.batches.loop is not last.loop for nesting in found):
        raise CannotFix(
            f"its length counts batches, but `{code_of(run.period)}` of them make one update "
            f"({place(run.period)}); divide the length by that, and step it after each update"
        )
    doubt = f"Its length counts batches; divide it by `{code_of(run.period)}` to step with each update."
    return Step(last.statement, last.optimizer, "with every batch", doubts=[doubt])


def _counts_batches(program: Program, scheduler: ast.Call, run: Run, period: ast.expr) -> bool:
    exact, estimate = LoopSizes(program, is_exact=True), LoopSizes(program, is_exact=False)
    lengths = _total_of(program, scheduler) or lengths_of(program, scheduler, _kind(program, scheduler))
    lengths = inner_lengths(program, scheduler) or lengths
    sources = ingredients(program, *lengths, opaque=is_len)
    divisors = [divisor for divisor in map(divisor_of, sources) if divisor]
    divisors += [above.value for above in map(parent, sources) if _divides_in_place(above)]
    parts = [n for n in ingredients(program, *divisors, opaque=is_len) if isinstance(n, ast.expr)]
    is_for_all = bool(lengths) and _share(estimate, lengths, run.steps(estimate)).number == 1
    if is_for_all and estimate.of(period).number != 1:
        return True
    batches = run.found[0].batches
    # A loader may cut the batch size by the period instead.
    header = ingredients(program, batches.loop.iter) if isinstance(batches.loop, ast.For) else []
    parts += filter(None, map(divisor_of, header))
    if any(exact.of(part) == exact.of(period) for part in parts):
        return False
    has_size = any(is_size_of_data(program, node, batches) for node in sources)
    return is_for_all or (has_size and all(_ONE_BATCH.fullmatch(last_name(node)) for node in divisors))


def _divides_in_place(statement: ast.AST | None) -> TypeGuard[ast.AugAssign]:
    return isinstance(statement, ast.AugAssign) and isinstance(statement.op, ast.Div | ast.FloorDiv)


def fit_length(
    program: Program, schedulers: Sequence[ast.Call], found: Sequence[Nesting], step: Step
) -> None:
    """Makes the step stop at the end of a schedule that must not be overrun. Raises if they do not fit."""
    run = Run(program, found, step.after, has_twin=bool(step.also_after))
    limits = set()
    for scheduler in schedulers:
        _check_share(program, scheduler, run)
        for part in _lasting_parts(program, scheduler):
            if _limit(program, part, run, step):
                raise CannotFix(f"it steps the schedule at {place(part)}, which may run past its end")
        limits.add(_limit(program, scheduler, run, step))
    if len(limits) > 1:
        raise CannotFix("only some of its schedules must stop at their end; step each kind in its own way")
    step.limit = limits.pop()


def _lasting_parts(program: Program, scheduler: ast.Call) -> list[ast.Call]:
    """SequentialLR leaves each schedule at its milestone, except the last."""
    parts, chain = parts_of(program, scheduler)[1:], argument(scheduler, 1, "schedulers")
    if chain is None or _kind(program, scheduler) != "SequentialLR":
        return parts
    return [part for part in parts if part in program.values.objects(chain, (-1,))] or parts


def _kind(program: Program, scheduler: ast.Call) -> str:
    return (scheduler_kind(program, scheduler) or "").rpartition(".")[2]


def _total_of(program: Program, scheduler: ast.Call) -> list[ast.expr]:
    """The factors of the number of steps after which the schedule is over."""
    kind = _kind(program, scheduler)
    slots = [_ENDING_AT_ZERO[kind]] if kind in _ENDING_AT_ZERO else []
    if kind == "OneCycleLR":
        slots = [(2, "total_steps")]
        if argument(scheduler, 2, "total_steps") is None:
            slots = [(3, "epochs"), (4, "steps_per_epoch")]
    elif kind == "CosineAnnealingLR":
        slots = [(1, "T_max")]
    given = [node for slot in slots if (node := argument(scheduler, *slot))]
    return given if len(given) == len(slots) and not program.classes.made_by(scheduler) else []


def _product(sizes: LoopSizes, factors: list[ast.expr]) -> Amount:
    total = Amount.of(1)
    for factor in factors:
        total *= sizes.of(factor)
    return total


def _share(estimate: LoopSizes, factors: list[ast.expr], steps: Amount) -> Amount:
    return _product(estimate, factors).bulk / steps.bulk


def _check_share(program: Program, scheduler: ast.Call, run: Run) -> None:
    """A length that is far from the run's counts something else: samples, say, or one epoch."""
    slopes = [formula.slope for formula in formulas_of(program, scheduler)]
    total = _total_of(program, scheduler) or [s.length for s in slopes if s and not s.rises][:1]
    if not total or len({nesting.batches.loop for nesting in run.found}) > 1:
        return
    estimate = LoopSizes(program, is_exact=False)
    steps = run.steps(estimate) / (estimate.of(run.period) if run.period else Amount.of(1))
    share = _share(estimate, total, steps)
    # What is left over has to be one of the run's own numbers, such as its epochs or its batch size.
    if len(share.terms) != 1 or any(isinstance(k, Size) or k not in steps.powers for k in share.powers):
        return
    number, powers = share.number, share.powers.values()
    is_short = max(powers) < 0 if number is None else number <= _TOO_SHORT
    is_long = min(powers) > 0 if number is None else number >= _TOO_LONG
    # A cosine that is shorter than the run swings, which some authors want.
    if is_short and _kind(program, scheduler) != "CosineAnnealingLR" and not run.may_stop_by(total):
        raise CannotFix(
            f"its length ({place(total[0])}) covers only part of the run, and the rest would learn nothing"
        )
    if is_long and any(map(is_len, ingredients(program, *total, opaque=is_len))):
        raise CannotFix(
            f"its length ({place(total[0])}) is a multiple of the run's, so it does not count steps"
        )


def _limit(program: Program, scheduler: ast.Call, run: Run, step: Step) -> str | None:
    """The test that keeps the schedule from running past its end, with `{0}` for the scheduler."""
    formulas = formulas_of(program, scheduler)
    if table := next((given for given in arguments(scheduler) if last_name(given) == "__getitem__"), None):
        raise CannotFix(f"the schedule may raise at {place(table)} once it is stepped past its end")
    if failure := next(filter(None, (formula.failure for formula in formulas)), None):
        raise CannotFix(f"the schedule may raise at {place(failure)} once it is stepped past its end")
    slope = next(filter(None, (formula.slope for formula in formulas)), None)
    if _kind(program, scheduler) == "OneCycleLR":
        # Accelerate's wrapper stops at `total_steps` by itself, and hides the attribute.
        if _lasts(program, scheduler, _total_of(program, scheduler), run) or _is_prepared(program, scheduler):
            return None
        # A linear OneCycleLR is below 0 at `total_steps`.
        is_cosine = not has_unpacking(scheduler) and not argument(scheduler, 6, "anneal_strategy")
        return f"{{0}}.last_epoch{'' if is_cosine else ' + 1'} < {{0}}.total_steps"
    if slope is None or (slope.head_start == 0 and _lasts(program, scheduler, [slope.length], run)):
        return None
    length = _spelling(program, scheduler, slope, step)
    if length is None or slope.head_start is None or _is_prepared(program, scheduler):
        course = "keeps rising" if slope.rises else "falls below 0"
        raise CannotFix(f"the rate {course} once the count passes its length at {place(slope.at)}")
    step.doubts.append(f"Nothing ends the formula at {place(slope.at)}, so the step stops at its length.")
    return f"{{0}}.last_epoch{f' + {slope.head_start}' if slope.head_start else ''} < {length}"


def _lasts(program: Program, scheduler: ast.Call, total: list[ast.expr], run: Run) -> bool:
    counts = (attribute_on(use) for use in uses_of(program, [scheduler]))
    is_set = any(count and count.attr in COUNTS and not is_load(count) for count in counts)
    if is_set or is_resumed(program, [scheduler]):
        return False
    exact = LoopSizes(program, is_exact=True)
    return bool(total) and run.is_counted and _product(exact, total).covers(run.steps(exact))


def _is_prepared(program: Program, scheduler: ast.Call) -> bool:
    values = (assigned_value(binder) for binder in flow_from(program, scheduler).bindings)
    return any(value and last_name(value[0]) == "prepare" for value in values)


def _spelling(program: Program, scheduler: ast.Call, slope: Slope, step: Step) -> str | None:
    """How the formula's length is written at the step."""
    length = slope.length
    if isinstance(length, ast.Attribute) and class_of_self(length.value) in _classes(program, scheduler):
        return f"{{0}}.{length.attr}"
    if isinstance(length, ast.Constant):
        return code_of(length)
    name, held = dotted(length), set(program.values.origins(length))
    return name if name and set(program.values.origins_at(name, step.after)) == held else None


def _classes(program: Program, scheduler: ast.Call) -> list[ast.ClassDef]:
    return [known for cls in program.classes.made_by(scheduler) for known in program.classes.lineage(cls)]
