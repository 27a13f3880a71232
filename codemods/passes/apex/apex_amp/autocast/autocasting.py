"""Puts the forward passes behind the losses under autocast, or says why training stays in float32."""

import ast
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from codemods.findings import CannotFix, place
from codemods.fixes.names import free_variable
from codemods.operations import Insert, Operation, Replace, Surround, Wrap
from codemods.passes.apex.apex_amp.autocast.cross_entropy import CrossEntropies
from codemods.passes.apex.apex_amp.autocast.hazards import check_autograd_functions
from codemods.passes.apex.apex_amp.autocast.kept import Kept
from codemods.passes.apex.apex_amp.autocast.mixing import casts_to_one_type, check_no_sparse_product
from codemods.passes.apex.apex_amp.autocast.outputs import Outputs
from codemods.passes.apex.apex_amp.autocast.regions import Region, Regions, merged
from codemods.passes.apex.apex_amp.autocast.widening import Widening
from codemods.passes.apex.apex_amp.backwards import Backward, loss_of
from codemods.passes.apex.apex_amp.groups import Group
from codemods.passes.apex.apex_amp.options import levels_of
from codemods.queries import Program, code_of, contains, file_of, scope_of, statement_of


@dataclass
class Autocasting:
    regions: list[Region] = field(default_factory=list)
    operations: list[Operation] = field(default_factory=list)
    loss_names: dict[ast.Call, str] = field(default_factory=dict)
    """For losses that were computed within their backward statement, and now ahead of it."""
    notes: list[str] = field(default_factory=list)


def plan_autocast(
    program: Program,
    group: Group,
    backwards: list[Backward],
    header_at: Callable[[ast.stmt], str],
    inputs: list[Surround],
) -> Autocasting:
    """Raises CannotFix, before any header is asked for, if no region is safe.

    The plan takes in the casts of `inputs`, as it may move the code that they are in.
    """
    finder = Regions(program, group.models(program))
    losses = [loss_of(backward) for backward in backwards]
    inline = [b for b in backwards if finder.is_computed_in_place(loss_of(b))]
    passed = list(dict.fromkeys(given for loss in losses for given in finder.computed_as_argument(loss)))
    computing = [*(backward.statement for backward in inline), *map(statement_of, passed)]
    found = [region for loss in losses for region in finder.feeding(loss)]
    if not found and not computing:
        raise CannotFix(f"the forward pass behind the loss at {place(losses[0])} cannot be set apart")
    own = {*group.files, *(file_of(region.first) for region in found)}
    roots = [*computing, *(statement for region in found for statement in region.statements)]
    run = {file_of(function) for root in roots for function in program.calls.functions_run_by(root)}
    related = program.modules.with_imports(own | run)
    check_autograd_functions(related)
    entropies = CrossEntropies(program, finder, own)
    found = merged(found)
    predictions = [value for region in found for value in entropies.predictions_in(region)]
    plan = Autocasting(list(filter(None, map(entropies.cut, found))))
    whole = [*found, *(Region(statement, statement) for statement in computing)]
    for statement in computing:
        entropies.check_none_in(statement)
    if not (plan.regions or predictions or computing):
        raise CannotFix(
            f"the model behind the loss at {place(losses[0])} runs within its binary cross entropy"
        )
    plan.operations += entropies.shields(whole)
    lone = [Region(statement, statement) for statement in (*computing, *map(statement_of, predictions))]
    widening = Widening(program, group.models(program), levels_of(program, group), [*plan.regions, *lone])
    near = {file for file in related if file in own | run or not program.index.is_in_large_package(file.path)}
    check_no_sparse_product(program, near)
    widening.plan(near)
    plan.regions = list(filter(None, map(widening.narrowed, plan.regions)))
    predictions += widening.ahead
    plan.notes += widening.notes
    if levels_of(program, group).may_cast_outputs:
        taken = {operation.node for operation in (*inputs, *widening.operations)}
        plan.operations += [cast for cast in casts_to_one_type(program, near) if cast.node not in taken]
    added = [*inputs, *widening.operations]
    plan.operations += _outside([*map(loss_of, inline), *passed, *predictions], added)
    inside = [*(statement for region in plan.regions for statement in region.statements), *predictions]
    for region in plan.regions:
        casts, unknown = Outputs(program, finder, region, losses, widening.widened).casts(inside)
        plan.operations += casts
        plan.notes += [f"`{name}` may now be float16 after the autocast block." for name in unknown]
    kept = Kept(program, finder, [*inside, *map(loss_of, inline), *passed], near)
    casts, notes = kept.casts(plan.operations)
    plan.operations += casts
    plan.notes += notes

    def compute_ahead(value: ast.expr, statement: ast.stmt, *names: str) -> str:
        name = free_variable(names, scope_of(statement))
        code = f"{header_at(statement)}\n\t{name} = {_code_with(value, added)}"
        plan.operations.append(Insert(statement, "before", code))
        return name

    plan.operations += [Wrap(region.first, region.last, header_at(region.first)) for region in plan.regions]
    for backward in inline:
        plan.loss_names[backward.call] = compute_ahead(
            loss_of(backward), backward.statement, "loss", "batch_loss"
        )
    for value in passed:
        plan.operations.append(
            Replace(value, compute_ahead(value, statement_of(value), "loss", "batch_loss"))
        )
    for value in predictions:
        earlier = [
            other for other in predictions[: predictions.index(value)] if scope_of(other) is scope_of(value)
        ]
        suffix = f"_{len(earlier) + 1}" if earlier else ""
        name = compute_ahead(value, statement_of(value), f"output{suffix}", f"prediction{suffix}")
        plan.operations.append(Replace(value, f"{name}.float()"))
    plan.notes.append("Evaluation, and all else outside the autocast blocks, now runs in float32.")
    return plan


def plan_float32(refusal: CannotFix, backwards: list[Backward], inputs: list[Surround]) -> Autocasting:
    moved = {backward.call: loss_of(backward) for backward in backwards if backward.block}
    return Autocasting(
        operations=_outside(list(moved.values()), inputs),
        loss_names={call: _code_with(loss, inputs) for call, loss in moved.items()},
        notes=[f"No autocast region was added, so training runs in float32: {refusal}."],
    )


def _outside(moved: list[ast.expr], casts: Sequence[Operation]) -> list[Operation]:
    return [cast for cast in casts if not any(contains(value, cast.node) for value in moved)]


def _code_with(node: ast.AST, casts: Sequence[Operation]) -> str:
    """Code that is moved is written out again, with the casts that fall within it."""
    within = [cast for cast in casts if isinstance(cast, Surround) and contains(node, cast.node)]
    if not within:
        return code_of(node)
    file = file_of(node)
    start, end = file.span(node)
    text = file.text[start:end]
    marks = [m for c in within for m in zip(file.span(c.node), (c.prefix, c.suffix), strict=True)]
    for offset, mark in sorted(marks, reverse=True):
        text = text[: offset - start] + mark + text[offset - start :]
    return text if len(text.splitlines()) == 1 else ast.unparse(ast.parse(f"({text})"))
