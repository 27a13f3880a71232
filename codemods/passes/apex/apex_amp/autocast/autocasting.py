"""Puts the forward passes behind the losses under autocast, or says why training stays in float32."""

import ast
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field

from codemods.findings import CannotFix, Promise, place
from codemods.fixes.names import free_variable
from codemods.operations import Insert, Operation, Replace, Surround, Wrap
from codemods.passes.apex.apex_amp.autocast.autograd_functions import decorate_autograd_functions
from codemods.passes.apex.apex_amp.autocast.cross_entropy import CrossEntropies, cast_operands
from codemods.passes.apex.apex_amp.autocast.exemptions import without_autocast
from codemods.passes.apex.apex_amp.autocast.forward_passes import ForwardPass, forward_pass_behind
from codemods.passes.apex.apex_amp.autocast.mixing import casts_to_one_type
from codemods.passes.apex.apex_amp.autocast.outputs import Outputs
from codemods.passes.apex.apex_amp.autocast.reach import Reach
from codemods.passes.apex.apex_amp.autocast.regions import Region, RegionFinder, merged, statements_of
from codemods.passes.apex.apex_amp.autocast.statistics import Statistics
from codemods.passes.apex.apex_amp.autocast.stored_tensors import StoredTensors
from codemods.passes.apex.apex_amp.autocast.widening import Widening
from codemods.passes.apex.apex_amp.backwards import Backward
from codemods.passes.apex.apex_amp.grouping import groups
from codemods.passes.apex.apex_amp.groups import SCALE_LOSS, Group
from codemods.passes.apex.apex_amp.options import levels_of
from codemods.passes.apex.layers import makers_in_large_packages
from codemods.passes.apex.suffixes import code_with_edits
from codemods.queries import (
    Imported,
    Program,
    argument,
    calls_in,
    file_of,
    in_path_order,
    is_within,
    scope_of,
    statement_of,
)

_UNCACHED_NOTE = (
    "The block at {} also runs the model without gradients, so it has `cache_enabled=False`, "
    "which needs torch 1.10."
)

_UNREAD_NOTE = (
    "The model is built at {}, in a package that is too large to read whole. Check its layers for code that "
    "needs float32, and for a `backward` of their own."
)


@dataclass
class AutocastPlan:
    """The autocast blocks of one conversion, and the casts that they need."""

    regions: list[Region] = field(default_factory=list)
    operations: list[Operation] = field(default_factory=list)
    loss_names: dict[ast.Call, str] = field(default_factory=dict)
    """By backward call, the code that stands for a loss that was written within it."""
    notes: list[str] = field(default_factory=list)
    promises: list[Promise] = field(default_factory=list)
    is_judgement: bool = False


def plan_autocast(
    program: Program,
    group: Group,
    backwards: list[Backward],
    header_at: Callable[[ast.stmt, str | None], str],
    inputs: list[Surround],
) -> AutocastPlan:
    """Plans the autocast blocks. Raises CannotFix, before any header is asked for, if no region is safe.

    The plan takes in the casts of `inputs`, as it may move the code that they are in.
    """
    # A loss is computed by statements above its backward call, within that call, or as a caller's argument.
    finder = RegionFinder(program, group.models(program))
    losses = [backward.loss for backward in backwards]
    forward = ForwardPass()
    for loss in losses:
        forward.add(forward_pass_behind(finder, loss))
    if not forward.is_found:
        raise CannotFix(
            next(_gaps(forward), f"no forward pass was found behind the loss at {place(losses[0])}")
        )
    inline = [backward for backward in backwards if backward.loss in forward.inline]
    passed = [value for value in dict.fromkeys(forward.inline) if value not in losses]
    found = merged(forward.regions)
    roots = [*forward.inline, *statements_of(found)]

    own = {*group.files, *(file_of(region.first) for region in found)}
    run = own | {file_of(function) for root in roots for function in program.calls.functions_run_by(root)}
    related = Imported(program, run).followed
    near = in_path_order(f for f in related if f in run or not program.index.is_in_large_package(f.path))

    entropies = CrossEntropies(finder, own)
    regions = list(filter(None, map(entropies.cut, found)))
    cut_off = [statement for statement in statements_of(found) if statement not in statements_of(regions)]
    predictions = list(entropies.predictions_in(cut_off))
    hoisted = [*(backward.loss for backward in inline), *passed, *predictions]
    reach = Reach(program, [*statements_of(regions), *hoisted], near)

    levels = levels_of(program, group)
    statistics = Statistics(program, levels, reach, near)
    lone = [Region(statement, statement) for statement in map(statement_of, hoisted)]
    widening = Widening(finder, levels, [*regions, *lone], reach)
    widening.plan(near, statistics)
    regions = list(filter(None, map(widening.narrowed, regions)))
    predictions += widening.hoisted
    hoisted += widening.hoisted

    # Single operations that cannot run under autocast as they are get a guard each.
    inside = [*statements_of(regions), *hoisted]
    reach = Reach(program, inside, near)
    refused = entropies.under_autocast(inside)
    products = list(Statistics(program, levels, reach, near).float32_products())
    taken = {*(region.first for region in regions), *map(statement_of, hoisted)}
    added = [*inputs, *widening.operations, *without_autocast(program, [*refused, *products], taken)]
    guards = [
        *(cast for call in refused for cast in cast_operands(call)),
        *(cast for call in products for cast in statistics.cast_operands(call)),
        *Statistics(program, levels, reach, near).casts_where_autocast_is_off(),
        *(casts_to_one_type(program, near, reach) if levels.may_cast_outputs else ()),
    ]
    cast_already = {operation.node for operation in added}
    added += [guard for guard in guards if not isinstance(guard, Surround) or guard.node not in cast_already]
    operations = [
        *_outside(hoisted, added),
        *entropies.replace_escaping(),
        *decorate_autograd_functions(program, related, reach),
    ]

    # What leaves a region, in a variable or on an object, may be float16.
    notes = [*(f"No autocast region was added for part of the training: {gap}." for gap in _gaps(forward))]
    notes += widening.notes
    statements = statements_of(regions)
    covered = [*statements, *hoisted, *_forwards_of_other_groups(program, group, regions)]
    for region in regions:
        casts, unknown = Outputs(finder, region, losses, widening.widened).casts(covered)
        operations += casts
        notes += [f"`{name}` may now be float16 after the autocast block." for name in unknown]
    casts, stored_notes = StoredTensors(finder, [*statements, *hoisted], near).casts(operations)
    operations += casts
    notes += [*stored_notes, "Evaluation, and all else outside the autocast blocks, now runs in float32."]

    def header(at: ast.stmt, code: Collection[ast.AST]) -> str:
        if not finder.needs_fresh_weights(code):
            return header_at(at, None)
        notes.append(_UNCACHED_NOTE.format(place(at)))
        return header_at(at, "cache_enabled=False")

    def hoist(value: ast.expr, statement: ast.stmt, *names: str) -> str:
        """Computes the value under autocast just before the statement. Returns its variable."""
        name = free_variable(names, scope_of(statement))
        code = f"{header(statement, [value])}\n\t{name} = {code_with_edits(value, added)}"
        operations.append(Insert(statement, "before", code))
        return name

    operations += [
        Wrap(region.first, region.last, header(region.first, region.statements)) for region in regions
    ]
    loss_names = {b.call: hoist(b.loss, b.statement, "loss", "batch_loss") for b in inline}
    for value in passed:
        operations.append(Replace(value, hoist(value, statement_of(value), "loss", "batch_loss")))
    for value in predictions:
        earlier = sum(scope_of(other) is scope_of(value) for other in predictions[: predictions.index(value)])
        suffix = f"_{earlier + 1}" if earlier else ""
        name = hoist(value, statement_of(value), f"output{suffix}", f"prediction{suffix}")
        operations.append(Replace(value, f"{name}.float()"))
    makers = (m for m in makers_in_large_packages(program, group.models(program)) if file_of(m) not in own)
    # A copy of a known library is trusted as far as an installed one is.
    packages = ((maker, program.modules.outermost(file_of(maker).path).name) for maker in makers)
    unread = [_UNREAD_NOTE.format(place(m)) for m, name in packages if name not in program.libraries.names]
    return AutocastPlan(regions, operations, loss_names, [*unread[:1], *notes], is_judgement=bool(unread))


def plan_float32(refusal: CannotFix, backwards: list[Backward], inputs: list[Surround]) -> AutocastPlan:
    """The plan without autocast: only the casts of `inputs`, and a note that gives the reason."""
    moved = {backward.call: backward.loss for backward in backwards if backward.block}
    return AutocastPlan(
        operations=_outside(moved.values(), inputs),
        loss_names={call: code_with_edits(loss, inputs) for call, loss in moved.items()},
        notes=[f"No autocast region was added, so training runs in float32: {refusal}."],
        promises=[Promise.FLOAT32],
    )


def _gaps(forward: ForwardPass) -> Iterator[str]:
    """Says which forward passes stay in float32."""
    for statement in dict.fromkeys(forward.left_out):
        yield f"the forward pass at {place(statement)} cannot be set apart from the code around it"
    for node in dict.fromkeys(forward.missing):
        yield f"no forward pass was found behind the loss at {place(node)}"


def _forwards_of_other_groups(program: Program, group: Group, regions: list[Region]) -> Iterator[ast.Call]:
    """The calls of other optimizers' models beside the regions, for which apex or their own fix casts."""
    scopes = {scope_of(region.first) for region in regions}
    for other in groups(program):
        calls = [
            c for c in other.calls(SCALE_LOSS) if scope_of(c) in scopes and c not in group.calls(SCALE_LOSS)
        ]
        for loss in filter(None, (argument(call, 0, "loss") for call in calls)):
            finder = RegionFinder(program, other.models(program))
            statements = statements_of(forward_pass_behind(finder, loss).regions)
            yield from (call for s in statements for call in calls_in(s) if finder.is_model_call(call))


def _outside(moved: Collection[ast.expr], casts: Iterable[Operation]) -> list[Operation]:
    return [cast for cast in casts if not is_within(cast.node, moved)]
