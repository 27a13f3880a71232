"""Puts the forward passes behind the losses under autocast, or says why training stays in float32."""

import ast
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field

from codemods.findings import CannotFix, Promise, place
from codemods.fixes.names import free_variable
from codemods.operations import Insert, Operation, Replace, Surround, Wrap
from codemods.passes.apex.apex_amp.autocast.cross_entropy import CrossEntropies
from codemods.passes.apex.apex_amp.autocast.hazards import check_autograd_functions, check_no_sparse_product
from codemods.passes.apex.apex_amp.autocast.mixing import casts_to_one_type
from codemods.passes.apex.apex_amp.autocast.outputs import Outputs
from codemods.passes.apex.apex_amp.autocast.regions import Region, RegionFinder, merged, statements_of
from codemods.passes.apex.apex_amp.autocast.stored_tensors import StoredTensors
from codemods.passes.apex.apex_amp.autocast.widening import Widening
from codemods.passes.apex.apex_amp.backwards import Backward
from codemods.passes.apex.apex_amp.groups import Group
from codemods.passes.apex.apex_amp.options import levels_of
from codemods.passes.apex.suffixes import code_with_edits
from codemods.queries import Program, file_of, in_path_order, is_within, scope_of, statement_of


@dataclass
class AutocastPlan:
    """The autocast blocks of one conversion, and the casts that they need."""

    regions: list[Region] = field(default_factory=list)
    operations: list[Operation] = field(default_factory=list)
    loss_names: dict[ast.Call, str] = field(default_factory=dict)
    """By backward call, the code that stands for a loss that was written within it."""
    notes: list[str] = field(default_factory=list)
    promises: list[Promise] = field(default_factory=list)


def plan_autocast(
    program: Program,
    group: Group,
    backwards: list[Backward],
    header_at: Callable[[ast.stmt], str],
    inputs: list[Surround],
) -> AutocastPlan:
    """Plans the autocast blocks. Raises CannotFix, before any header is asked for, if no region is safe.

    The plan takes in the casts of `inputs`, as it may move the code that they are in.
    """
    # A loss is computed by statements above its backward call, within that call, or as a caller's argument.
    finder = RegionFinder(program, group.models(program))
    losses = [backward.loss for backward in backwards]
    inline = [backward for backward in backwards if finder.can_hoist(backward.loss)]
    passed = list(dict.fromkeys(given for loss in losses for given in finder.computed_as_argument(loss)))
    computing = [*(backward.statement for backward in inline), *map(statement_of, passed)]
    found = [region for loss in losses for region in finder.feeding(loss)]
    roots = [*computing, *statements_of(found)]
    if not roots:
        raise CannotFix(f"the forward pass behind the loss at {place(losses[0])} cannot be set apart")

    own = {*group.files, *(file_of(region.first) for region in found)}
    run = own | {file_of(function) for root in roots for function in program.calls.functions_run_by(root)}
    related = program.modules.with_imports(run)
    near = in_path_order(f for f in related if f in run or not program.index.is_in_large_package(f.path))
    check_autograd_functions(related)

    found = merged(found)
    entropies = CrossEntropies(finder, own)
    predictions = list(entropies.predictions_in(statements_of(found)))
    regions = list(filter(None, map(entropies.cut, found)))
    entropies.check_none_in(computing)
    if not (regions or predictions or computing):
        raise CannotFix(
            f"the model behind the loss at {place(losses[0])} runs within its binary cross entropy"
        )
    operations = entropies.disable_autocast_in_callees([*computing, *statements_of(found)])
    check_no_sparse_product(program, near)

    levels = levels_of(program, group)
    lone = [Region(statement, statement) for statement in (*computing, *map(statement_of, predictions))]
    widening = Widening(finder, levels, [*regions, *lone])
    widening.plan(near)
    regions = list(filter(None, map(widening.narrowed, regions)))
    predictions += widening.hoisted
    added = [*inputs, *widening.operations]
    if levels.may_cast_outputs:
        taken = {operation.node for operation in added}
        operations += [cast for cast in casts_to_one_type(program, near) if cast.node not in taken]
    hoisted = [*(backward.loss for backward in inline), *passed, *predictions]
    operations += _outside(hoisted, added)

    # What leaves a region, in a variable or on an object, may be float16.
    notes, statements = widening.notes, statements_of(regions)
    for region in regions:
        casts, unknown = Outputs(finder, region, losses, widening.widened).casts([*statements, *predictions])
        operations += casts
        notes += [f"`{name}` may now be float16 after the autocast block." for name in unknown]
    casts, stored_notes = StoredTensors(finder, [*statements, *hoisted], near).casts(operations)
    operations += casts
    notes += [*stored_notes, "Evaluation, and all else outside the autocast blocks, now runs in float32."]

    def hoist(value: ast.expr, statement: ast.stmt, *names: str) -> str:
        """Computes the value under autocast just before the statement. Returns its variable."""
        name = free_variable(names, scope_of(statement))
        code = f"{header_at(statement)}\n\t{name} = {code_with_edits(value, added)}"
        operations.append(Insert(statement, "before", code))
        return name

    operations += [Wrap(region.first, region.last, header_at(region.first)) for region in regions]
    loss_names = {b.call: hoist(b.loss, b.statement, "loss", "batch_loss") for b in inline}
    for value in passed:
        operations.append(Replace(value, hoist(value, statement_of(value), "loss", "batch_loss")))
    for value in predictions:
        earlier = sum(scope_of(other) is scope_of(value) for other in predictions[: predictions.index(value)])
        suffix = f"_{earlier + 1}" if earlier else ""
        name = hoist(value, statement_of(value), f"output{suffix}", f"prediction{suffix}")
        operations.append(Replace(value, f"{name}.float()"))
    return AutocastPlan(regions, operations, loss_names, notes)


def plan_float32(refusal: CannotFix, backwards: list[Backward], inputs: list[Surround]) -> AutocastPlan:
    """The plan without autocast: only the casts of `inputs`, and a note that gives the reason."""
    moved = {backward.call: backward.loss for backward in backwards if backward.block}
    return AutocastPlan(
        operations=_outside(moved.values(), inputs),
        loss_names={call: code_with_edits(loss, inputs) for call, loss in moved.items()},
        notes=[f"No autocast region was added, so training runs in float32: {refusal}."],
        promises=[Promise.FLOAT32],
    )


def _outside(moved: Collection[ast.expr], casts: Iterable[Operation]) -> list[Operation]:
    return [cast for cast in casts if not is_within(cast.node, moved)]
