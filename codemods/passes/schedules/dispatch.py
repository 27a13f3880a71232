"""Splits a step that serves both ReduceLROnPlateau and another kind of scheduler."""

import ast
from collections.abc import Iterable

from codemods.findings import CannotFix, Fix, Grade, Promise
from codemods.fixes.names import spell_import
from codemods.operations import Delete, Insert, Operation
from codemods.queries import Condition, Program, code_of, file_of, known_at, last_name
from codemods.training.schedules.steps import SchedulerStep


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


def step_by_kind(program: Program, step: SchedulerStep, metric: str) -> Fix:
    """The fix that gives the metric to ReduceLROnPlateau alone, under an `isinstance` test."""
    plateaus = step.plateaus
    if any(last_name(call) != "ReduceLROnPlateau" for call in plateaus):
        raise CannotFix("only some of its schedulers take a metric; step each kind in its own way")
    name, file = code_of(step.receiver), file_of(step.call)
    operations: list[Operation] = []
    kind = code_of(plateaus[0].func)
    if file_of(plateaus[0]) is not file:
        kind, operations = spell_import(program, "torch.optim.lr_scheduler.ReduceLROnPlateau", step.call)
    comment = file.comments.get(step.statement.end_lineno or 0)
    header = f"if isinstance({name}, {kind}):" + (f"  {comment}" if comment else "")
    code = f"{header}\n\t{name}.step({metric})\nelse:\n\t{name}.step()"
    operations += [Insert(step.statement, "before", code), Delete(step.statement)]
    return Fix(
        f"Give `{metric}` to ReduceLROnPlateau alone", operations, Grade.REVIEW, promises=[Promise.SCHEDULE]
    )
