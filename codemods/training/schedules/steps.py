"""The `step` calls that a project makes on its schedulers."""

import ast
import re
from collections.abc import Iterable
from dataclasses import dataclass

from codemods.analysis.guards import expects_error
from codemods.analysis.local.computed_names import may_spell
from codemods.analysis.local.conditions import Condition, conditions_of, known_at
from codemods.analysis.local.scopes import scope_of
from codemods.analysis.local.syntax import (
    Loop,
    argument,
    arguments,
    assigned_in,
    attribute_on,
    call_of,
    call_taking,
    enclosing_loops,
    is_load,
    is_none,
    is_only_looked_at,
    last_name,
    position,
    read_in,
    receiver,
    same_code,
    statement_of,
)
from codemods.analysis.memory import remembered
from codemods.analysis.program import Program
from codemods.source.file import parent
from codemods.training import catalogue
from codemods.training.loops.levels import Nesting, all_nestings, nestings, phases_of
from codemods.training.patching import method_patch_of
from codemods.training.roles import Update, optimizers_of, scheduler_creations, updates_of, uses_of_origins
from codemods.training.schedules.intent import is_named_for_optimizer
from codemods.training.schedules.schedulers import is_plateau


@dataclass(frozen=True)
class SchedulerStep:
    """A statement `scheduler.step(...)` in the project."""

    call: ast.Call
    receiver: ast.expr
    schedulers: tuple[ast.Call, ...]
    """All that the receiver may hold, None aside."""
    plateaus: tuple[ast.Call, ...]
    """Those of them that watch a metric."""
    updates: tuple[Update, ...]
    """The updates of the schedulers' optimizers."""
    other_steps: tuple[ast.Call, ...]
    """The other steps of the same schedulers."""

    @property
    def plain(self) -> list[ast.Call]:
        """The schedulers that take no metric."""
        return [scheduler for scheduler in self.schedulers if scheduler not in self.plateaus]

    @property
    def metric(self) -> ast.expr | None:
        return argument(self.call, 0, "metrics")

    @property
    def loop(self) -> Loop | None:
        """The innermost loop in its function, but for a loop over phases of which it runs in one."""
        tested = {name for condition in conditions_of(self.call) for name in read_in(condition.test)}
        return next((loop for loop in enclosing_loops(self.call) if not _phase_in(loop) & tested), None)

    @property
    def statement(self) -> ast.stmt:
        return statement_of(self.call)

    @property
    def guarded(self) -> ast.stmt:
        """The statement, with any `if scheduler is not None:` that holds nothing else."""
        match above := parent(self.statement):
            case ast.If(test=test, body=[_], orelse=[]) if self.is_presence_test(test):
                return above
        return self.statement

    def is_presence_test(self, test: ast.expr) -> bool:
        """Whether it tests only that there is a scheduler."""
        if isinstance(test, ast.Compare) and is_none(test.comparators[0]):
            test = test.left
        return same_code(test, self.receiver)

    def own_conditions(self, within: ast.stmt | None) -> list[Condition]:
        """What it depends on, other than that there is a scheduler."""
        terms = (term for condition in conditions_of(self.call, within) for term in condition.terms())
        return [term for term in terms if not self.is_presence_test(term.test)]

    @property
    def runs_every_round(self) -> bool:
        """Whether it runs in every round of `loop`, or with every call of its function."""
        return all(self.is_phase_test(term.test) for term in self.own_conditions(self.loop))

    def is_phase_test(self, test: ast.expr) -> bool:
        """Whether it reads only the variable of a loop such as `for phase in ["train", "val"]`."""
        phases = {name for loop in enclosing_loops(self.call) for name in _phase_in(loop)}
        return bool(phases) and read_in(test) <= phases


def _phase_in(loop: Loop) -> set[str]:
    return assigned_in(loop.target) if isinstance(loop, ast.For) and phases_of(loop) else set()


@remembered
def scheduler_steps(program: Program) -> list[SchedulerStep]:
    """The steps that surely are on one of the libraries' own schedulers, and stand as statements."""
    # To `updates_of`, a scheduler's `step` looks like an optimizer's.
    uses = dict.fromkeys(use for made in scheduler_creations(program) for use in updates_of(program, [made]))
    steps = (_as_step(program, use.call, use.optimizer) for use in uses)
    return [step for step in steps if step and not _is_dispatched(step)]


def _as_step(program: Program, call: ast.Call, stepped: ast.expr) -> SchedulerStep | None:
    factories = program.settings.scheduler_factories
    known = catalogue.SCHEDULERS | {name for name, cadence in factories.items() if cadence != "unknown"}
    held = program.values.objects(stepped)
    made = sorted(
        (o for o in held if isinstance(o, ast.Call) and program.callee_name(o) in known), key=position
    )
    is_plain = receiver(call, "step") is stepped and isinstance(parent(call), ast.Expr)
    # Under the optimizer's name, the scheduler shadows it or was swapped with it: another fault.
    if not is_plain or is_named_for_optimizer(stepped) or not made or len(made) < len(held):
        return None
    if method_patch_of(program, made, "step"):
        return None  # what the call takes and does is then the project's own choice
    return SchedulerStep(
        call,
        stepped,
        tuple(made),
        tuple(scheduler for scheduler in made if is_plateau(program, scheduler)),
        tuple(updates_of(program, optimizers_of(program, made))),
        tuple(other.call for other in updates_of(program, made) if other.call is not call),
    )


def _is_dispatched(step: SchedulerStep) -> bool:
    """Whether the code asks what kind of scheduler it has, or has a flag for each kind."""
    has_other_form = any(bool(arguments(other)) != bool(arguments(step.call)) for other in step.other_steps)
    if has_other_form and not step.runs_every_round:
        return True
    tests = (ast.unparse(term.test) for term in known_at(step.call))
    return expects_error(step.call, "TypeError") or any(
        re.search(r"isinstance|type\(|__class__|hasattr|(?i:plateau)", test) for test in tests
    )


def plateau_steps(program: Program) -> list[SchedulerStep]:
    """The steps whose schedulers all watch a metric."""
    return [step for step in scheduler_steps(program) if not step.plain]


def plain_steps(program: Program) -> list[SchedulerStep]:
    """The steps whose schedulers all take no metric."""
    return [step for step in scheduler_steps(program) if not step.plateaus]


def mixed_steps(program: Program) -> list[SchedulerStep]:
    """The steps that alone serve both ReduceLROnPlateau and another kind, whichever was chosen."""
    return [
        step
        for step in scheduler_steps(program)
        if step.plateaus
        and step.plain
        and len(set(map(scope_of, step.schedulers))) == 1
        and any(known_at(s) or isinstance(parent(s), ast.IfExp) for s in step.schedulers)
        and not step.other_steps
        and step.runs_every_round
    ]


def runs_update(program: Program, node: ast.AST, step: SchedulerStep) -> bool:
    """Whether the node may run an update of the optimizer that the step schedules."""
    return program.calls.runs(node, {update.call for update in step.updates}.__contains__)


def has_unseen_updates(program: Program, step: SchedulerStep) -> bool:
    """Whether an optimizer's `step` is taken as a value, so that `step.updates` may not be all."""
    for use in uses_of_origins(program, optimizers_of(program, step.schedulers)):
        method, call = attribute_on(use), call_taking(use)
        if method and method.attr == "step" and is_load(method):
            if not call_of(method) and not is_only_looked_at(method):
                return True
        match call:
            case ast.Call(ast.Name("getattr"), [_, key, *_]) if may_spell(key, "step"):
                return True
            case ast.Call(args=[ast.Attribute(attr="step"), *_]) if last_name(call) == "partial":
                return True
    return False


def nestings_of(program: Program, step: SchedulerStep) -> list[Nesting]:
    """The loops around the updates that the step schedules."""
    return all_nestings(program, step.updates, step.schedulers[0])


def repeating_loops(program: Program, step: SchedulerStep) -> set[Loop]:
    """The loop that repeats the step, for each way of getting there."""
    found = nestings(program, Update(step.call, step.receiver), step.schedulers[0])
    repeating = {level.loop for nesting in found for level in nesting.levels}
    return {step.loop} if step.loop and step.loop in repeating else {n.batches.loop for n in found}


def is_in_batch_loop(program: Program, step: SchedulerStep) -> bool:
    """Whether it is repeated with every batch, inside a loop over epochs."""
    loops, found = repeating_loops(program, step), nestings_of(program, step)
    if any(isinstance(loop, ast.For) and last_name(loop.target) == "epoch" for loop in loops):
        return False  # training on all the data at once, inside a loop over runs
    if any(isinstance(loop.body[-1], ast.Break) for loop in loops):
        return False  # one batch an epoch
    return bool(loops) and loops <= {nesting.batches.loop for nesting in found if nesting.is_nested}


def follows_every_update(step: SchedulerStep) -> bool:
    """Whether no condition sets it apart from the updates."""
    shared = {term for update in step.updates for term in known_at(update.call)}
    return all(term in shared or step.is_presence_test(term.test) for term in known_at(step.call))


def runs_with_every_batch(program: Program, step: SchedulerStep) -> bool:
    """Whether it is in the batch loop, and runs whenever an update does."""
    return is_in_batch_loop(program, step) and follows_every_update(step)


def may_be_chosen(program: Program, schedulers: Iterable[ast.Call]) -> bool:
    """Whether one of them is made in a branch that no constant rules out."""
    return any(not any(_is_false(program, term) for term in known_at(call)) for call in schedulers)


def _is_false(program: Program, term: Condition) -> bool:
    match term.test:
        case ast.Compare(left=left, ops=[ast.Eq() | ast.NotEq() as comparison], comparators=[right]):
            one, other = program.values.constant(left), program.values.constant(right)
            wants_equal = isinstance(comparison, ast.Eq) == term.holds
            return one is not None and other is not None and (one.value == other.value) != wants_equal
    flag = program.values.constant(term.test)
    return flag is not None and bool(flag.value) != term.holds
