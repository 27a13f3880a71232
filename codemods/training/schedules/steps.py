"""The `step` calls that a project makes on its schedulers."""

import ast
import re
from dataclasses import dataclass

from codemods.analysis.guards import expects_error
from codemods.analysis.local.computed_names import may_spell
from codemods.analysis.local.conditions import Condition, conditions_of, known_at
from codemods.analysis.local.scopes import scope_of
from codemods.analysis.local.syntax import (
    Loop,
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
from codemods.training.loops.levels import Nesting, nestings, phases_of
from codemods.training.patching import rebinding_of
from codemods.training.roles import (
    Update,
    optimizers_of,
    scheduler_creations,
    scheduler_kind,
    updates_of,
    uses_of,
)
from codemods.training.schedules.intent import is_named_for_optimizer


@dataclass(frozen=True)
class SchedulerStep:
    call: ast.Call
    receiver: ast.expr
    schedulers: tuple[ast.Call, ...]
    """All that the receiver may hold, None aside."""
    updates: tuple[Update, ...]
    """Of those schedulers' optimizers."""
    other_steps: tuple[ast.Call, ...]
    """Of the same schedulers."""

    @property
    def loop(self) -> Loop | None:
        """The innermost in its function, but for a loop over phases of which it runs in one."""
        tested = {name for condition in conditions_of(self.call) for name in read_in(condition.test)}
        return next((loop for loop in enclosing_loops(self.call) if not _phase_in(loop) & tested), None)

    @property
    def statement(self) -> ast.stmt:
        return statement_of(self.call)

    @property
    def guarded(self) -> ast.stmt:
        """The statement, with any `if scheduler is not None:` that holds nothing else."""
        above = parent(self.statement)
        is_guard = isinstance(above, ast.If) and above.body == [self.statement] and not above.orelse
        return (
            above
            if isinstance(above, ast.If) and is_guard and self.is_presence_test(above.test)
            else self.statement
        )

    def is_presence_test(self, test: ast.expr) -> bool:
        is_against_none = isinstance(test, ast.Compare) and is_none(test.comparators[0])
        return same_code(
            test.left if isinstance(test, ast.Compare) and is_against_none else test, self.receiver
        )

    def own_conditions(self, within: ast.stmt | None) -> list[Condition]:
        """What it depends on, other than that there is a scheduler."""
        terms = (term for condition in conditions_of(self.call, within) for term in condition.terms())
        return [term for term in terms if not self.is_presence_test(term.test)]

    @property
    def runs_every_round(self) -> bool:
        """Of `loop`, or with every call of its function."""
        return all(self.is_phase_test(term.test) for term in self.own_conditions(self.loop))

    def is_phase_test(self, test: ast.expr) -> bool:
        phases = {name for loop in enclosing_loops(self.call) for name in _phase_in(loop)}
        return bool(phases) and read_in(test) <= phases


def _phase_in(loop: Loop) -> set[str]:
    return assigned_in(loop.target) if isinstance(loop, ast.For) and phases_of(loop) else set()


@remembered
def scheduler_steps(program: Program) -> list[SchedulerStep]:
    """Those that surely are on one of the libraries' own schedulers, and stand as statements."""
    calls = dict.fromkeys(
        call for creation in scheduler_creations(program) for call in updates_of(program, [creation])
    )
    steps = (_as_step(program, call.call, call.optimizer) for call in calls)
    return [step for step in steps if step and not _is_dispatched(step)]


def _as_step(program: Program, call: ast.Call, stepped: ast.expr) -> SchedulerStep | None:
    declared = (
        name for name, cadence in program.settings.scheduler_factories.items() if cadence != "unknown"
    )
    known = catalogue.SCHEDULERS.union(declared)
    held = program.values.objects(stepped)
    made = [
        origin for origin in held if isinstance(origin, ast.Call) and program.callee_name(origin) in known
    ]
    is_plain = receiver(call, "step") is stepped and isinstance(parent(call), ast.Expr)
    # Under the optimizer's name, the scheduler shadows it or was swapped with it: another fault.
    if not is_plain or is_named_for_optimizer(stepped) or not made or len(made) < len(held):
        return None
    if rebinding_of(program, made, "step"):
        return None  # what the call takes and does is then the project's own choice
    return SchedulerStep(
        call,
        stepped,
        tuple(sorted(made, key=position)),
        tuple(updates_of(program, optimizers_of(program, made))),
        tuple(other.call for other in updates_of(program, made) if other.call is not call),
    )


def _is_dispatched(step: SchedulerStep) -> bool:
    """Code that asks what kind of scheduler it has, or has a flag for each kind, knows what it is doing."""
    has_other_form = any(bool(arguments(other)) != bool(arguments(step.call)) for other in step.other_steps)
    if has_other_form and not step.runs_every_round:
        return True
    tests = (ast.unparse(term.test) for term in known_at(step.call))
    return expects_error(step.call, "TypeError") or any(
        re.search(r"isinstance|type\(|__class__|hasattr|(?i:plateau)", test) for test in tests
    )


def plateau_steps(program: Program) -> list[SchedulerStep]:
    return [step for step in scheduler_steps(program) if all(is_plateau(program, s) for s in step.schedulers)]


def plain_steps(program: Program) -> list[SchedulerStep]:
    return [
        step for step in scheduler_steps(program) if not any(is_plateau(program, s) for s in step.schedulers)
    ]


def mixed_steps(program: Program) -> list[SchedulerStep]:
    """Those that alone serve both ReduceLROnPlateau and another kind, whichever was chosen."""
    return [
        step
        for step in scheduler_steps(program)
        if len({is_plateau(program, s) for s in step.schedulers}) > 1
        and len(set(map(scope_of, step.schedulers))) == 1
        and any(known_at(s) or isinstance(parent(s), ast.IfExp) for s in step.schedulers)
        and not step.other_steps
        and step.runs_every_round
    ]


def is_plateau(program: Program, scheduler: ast.Call) -> bool:
    return scheduler_kind(program, scheduler) in catalogue.PLATEAU_SCHEDULERS


def runs_update(program: Program, node: ast.AST, step: SchedulerStep) -> bool:
    return program.calls.runs(node, {update.call for update in step.updates}.__contains__)


def has_unseen_updates(program: Program, step: SchedulerStep) -> bool:
    """Whether an optimizer's `step` is taken as a value, so that `step.updates` may not be all."""
    for use in uses_of(program, optimizers_of(program, step.schedulers)):
        method, taker = attribute_on(use), call_taking(use)
        if method and method.attr == "step" and is_load(method):
            if not call_of(method) and not is_only_looked_at(method):
                return True
        match taker:
            case ast.Call(ast.Name("getattr"), [_, key, *_]) if may_spell(key, "step"):
                return True
            case ast.Call(args=[ast.Attribute(attr="step"), *_]) if last_name(taker) == "partial":
                return True
    return False


def nestings_of(program: Program, step: SchedulerStep) -> list[Nesting]:
    return [nesting for update in step.updates for nesting in nestings(program, update, step.schedulers[0])]


def innermost_loops(program: Program, step: SchedulerStep) -> set[Loop]:
    """The loop that repeats the step, for each way of getting there."""
    found = nestings(program, Update(step.call, step.receiver), step.schedulers[0])
    repeating = {level.loop for nesting in found for level in nesting.levels}
    return {step.loop} if step.loop and step.loop in repeating else {n.batches.loop for n in found}


def is_in_batch_loop(program: Program, step: SchedulerStep) -> bool:
    """Whether it is repeated with every batch, inside a loop over epochs."""
    loops, found = innermost_loops(program, step), nestings_of(program, step)
    if any(isinstance(loop, ast.For) and last_name(loop.target) == "epoch" for loop in loops):
        return False  # training on all the data at once, inside a loop over runs
    if any(isinstance(loop.body[-1], ast.Break) for loop in loops):
        return False  # one batch an epoch
    return bool(loops) and loops <= {nesting.batches.loop for nesting in found if len(nesting.levels) > 1}


def follows_every_update(step: SchedulerStep) -> bool:
    """Whether no condition sets it apart from the updates."""
    shared = {term for update in step.updates for term in known_at(update.call)}
    return all(term in shared or step.is_presence_test(term.test) for term in known_at(step.call))
