"""Plans the conversion of one group: all of its sites, or none."""

import ast
import re
from collections.abc import Iterable, Iterator

from codemods.findings import CannotFix, Fix, Grade, Promise, display_path, place
from codemods.fixes.names import OutOfReach
from codemods.operations import Delete, Unwrap
from codemods.passes.apex.advice import packaging_notes
from codemods.passes.apex.apex_amp.autocast.autocasting import AutocastPlan, plan_autocast, plan_float32
from codemods.passes.apex.apex_amp.autocast.float64_inputs import Float64Inputs
from codemods.passes.apex.apex_amp.autocast.hazards import check_no_untraced_override
from codemods.passes.apex.apex_amp.autocast.manual_casts import ManualCasts
from codemods.passes.apex.apex_amp.backwards import (
    ABOUT_APEX,
    Backward,
    bind_scaled_loss,
    lines_of,
    merge_equal_branches,
    only_differentiates,
    read_block,
    replace_master_params,
    scale_backward,
)
from codemods.passes.apex.apex_amp.casts import convert_casts
from codemods.passes.apex.apex_amp.dead_path import drop_dead_path
from codemods.passes.apex.apex_amp.draft import Draft
from codemods.passes.apex.apex_amp.gradients.foreign import drop_foreign_reads
from codemods.passes.apex.apex_amp.gradients.prefilled import check_nothing_is_prefilled
from codemods.passes.apex.apex_amp.gradients.steps import check_steps, rewrite_steps
from codemods.passes.apex.apex_amp.gradients.tracing import trace_gradients
from codemods.passes.apex.apex_amp.gradients.unscaling import rewrite_reads
from codemods.passes.apex.apex_amp.gradients.wrappers import check_wrapped_optimizers
from codemods.passes.apex.apex_amp.groups import MASTER_PARAMS, OLD_INIT, SCALE_LOSS, Group, optimizers_given
from codemods.passes.apex.apex_amp.initialize import drop_dummy_optimizer, drop_initialize
from codemods.passes.apex.apex_amp.native.merging import check_no_native_path, merge_with_native_path
from codemods.passes.apex.apex_amp.options import read_options, with_first_scale
from codemods.passes.apex.apex_amp.saved_state import convert_state, drop_state
from codemods.passes.apex.apex_amp.scaler.at_callers import callers_scaler
from codemods.passes.apex.apex_amp.scaler.fallbacks import attribute_scaler, owned_scaler, stand_alone_scaler
from codemods.passes.apex.apex_amp.scaler.global_scaler import global_scaler
from codemods.passes.apex.apex_amp.scaler.on_optimizer import optimizers_scaler
from codemods.passes.apex.apex_amp.scaler.threaded import ScalerThreader, threaded_scaler
from codemods.passes.apex.availability import enclosing_try
from codemods.passes.apex.uses import apex_imports
from codemods.queries import (
    Program,
    SourceFile,
    calls_in,
    code_of,
    file_of,
    last_name,
    method_calls_named,
    position,
    receiver,
    statement_of,
)
from codemods.training.roles import is_backward, updates_of
from codemods.training.scalers.calls import is_zeroing
from codemods.training.scalers.flat_buffers import flat_buffer_uses
from codemods.training.scalers.timeline import Timeline

_INFERENCE_NOTE = (
    "This model now runs in float32; put its forward passes under autocast to get the speed back."
)
_FLAT_NOTE = "apex cut the gradients off from the flat buffer at {}, so work on that takes effect only now."
_MOST_PLACES = 5
_OLD_SPELLING = (
    "This spelling works from torch 1.6 on, with a warning from 2.4; --target-torch 2.4 writes the new one."
)


def convert(program: Program, group: Group) -> Fix:
    """The fix for the group. The scaler follows the optimizer, or else takes the first home that serves."""
    if merged := merge_with_native_path(program, group):
        return merged
    _check_group(program, group)
    if not group.initializers and group.calls(SCALE_LOSS):
        return drop_dead_path(program, group) or _plan(program, group, stand_alone_scaler(program, group))
    if not group.initializers:
        return _leave_float32(program, group)
    options = with_first_scale([read_options(program, call) for call in group.initializers], group)
    refusals = []
    for home in (
        threaded_scaler,
        attribute_scaler,
        owned_scaler,
        callers_scaler,
        global_scaler,
        optimizers_scaler,
    ):
        try:
            if scaler := home(program, group, options):
                return _plan(program, group, scaler)
        except OutOfReach as refusal:
            refusals.append(refusal)
    raise refusals[0]


def _check_group(program: Program, group: Group) -> None:
    for use in group.obstacles:
        raise CannotFix(
            f"`{code_of(use.node)}` at {place(use.node)} shares amp's state; deal with its finding first"
        )
    check_wrapped_optimizers(program, group)
    check_no_native_path(program, group)


def _leave_float32(program: Program, group: Group) -> Fix:
    draft, halves = Draft(program), ManualCasts(program, group, ())
    _drop_inference_only(draft, group)
    draft.add(*halves.convert(draft.pruner))
    doubles = Float64Inputs(program, group)
    convert_casts(draft, group)
    drop_state(draft, group)
    draft.add(*doubles.convert(), *draft.pruner.operations())
    if not group.inference_only:
        return Fix("Leave these casts to autocast", draft.operations, notes=packaging_notes(program))
    notes = [_INFERENCE_NOTE, *doubles.notes, *halves.notes, *packaging_notes(program)]
    return Fix("Drop the inference-only set-up of amp", draft.operations, notes=notes)


def _drop_inference_only(draft: Draft, group: Group) -> None:
    for call in group.inference_only:
        if call in group.calls(OLD_INIT):
            draft.pruner.remove(statement_of(call))
        else:
            drop_initialize(draft, read_options(draft.program, call))
            drop_dummy_optimizer(draft, call)


def _plan(program: Program, group: Group, scaler: ScalerThreader) -> Fix:
    """One attempt at the fix, with one way of bringing the scaler to its users."""
    draft = Draft(program)
    draft.notes += (note for options in scaler.options for note in options.notes)
    backwards = _convert_gradients(draft, group, scaler)
    convert_state(draft, group, scaler.name_near)
    names = [scaler.name_near(backward.statement, backward.optimizers) for backward in backwards]
    autocasting = _add_autocast(draft, group, scaler, backwards)
    for backward, name in zip(backwards, names, strict=True):
        draft.add(*scale_backward(backward, name, autocasting.loss_names.get(backward.call)))
    halves = ManualCasts(program, group, autocasting.regions)
    convert_casts(draft, group)
    draft.add(*halves.convert(draft.pruner))
    for node in group.first_scales:
        draft.pruner.remove(statement_of(node))
    _drop_inference_only(draft, group)
    scaler.create(draft)
    draft.add(*draft.pruner.operations(), *scaler.operations)
    notes = list(dict.fromkeys([*draft.notes, *halves.notes, *_closing_notes(draft, group, scaler)]))
    promises = [Promise.MIXED_PRECISION, *autocasting.promises]
    is_judgement = scaler.is_judgement or autocasting.is_judgement
    grade = Grade.CERTAIN if group.calls(SCALE_LOSS) and not is_judgement else Grade.REVIEW
    return Fix("Use torch's own GradScaler and autocast", draft.operations, grade, notes, promises)


def _convert_gradients(draft: Draft, group: Group, scaler: ScalerThreader) -> list[Backward]:
    """Converts the reads of the gradients and the steps. Returns the backward passes to scale."""
    program = draft.program
    penalties = [call for call in group.calls(SCALE_LOSS) if only_differentiates(program, call)]
    for call in penalties:
        draft.add(*bind_scaled_loss(call, scaler.name_near(call, optimizers_given(call, SCALE_LOSS))))
    blocks = [read_block(call) for call in group.calls(SCALE_LOSS) if call not in penalties]
    master_params = group.calls(MASTER_PARAMS)
    plain = merge_equal_branches(draft, blocks, master_params) if blocks else _unscaled(program, group)
    gradients = trace_gradients(program, group.optimizers, blocks + plain)
    check_steps(gradients)
    check_no_untraced_override(program, gradients.backwards)
    draft.add(*(replace_master_params(program, call) for call in master_params))
    for clip in (call for block in gradients.blocks for call in calls_in(block)):
        if "clip_grad" in last_name(clip):
            draft.notes.append(f"The clip at {place(clip)} sees scaled gradients, as it did under apex.")
    if uses := {use for block in gradients.blocks for use in flat_buffer_uses(program, file_of(block))}:
        draft.notes.append(_FLAT_NOTE.format(place(min(uses, key=position))))
    drop_foreign_reads(gradients)
    skippable = rewrite_reads(draft, gradients, scaler)
    rewrite_steps(draft, gradients, scaler, skippable)
    check_nothing_is_prefilled(program, group, gradients)
    return list(gradients.backwards.values())


def _unscaled(program: Program, group: Group) -> list[Backward]:
    """The backward passes that feed the optimizers of a group with no `scale_loss`."""
    updates = {update.call: update.optimizer for update in updates_of(program, group.optimizers)}
    calls = filter(is_backward, method_calls_named(set(map(file_of, updates)), "backward"))
    fed = {call: Timeline(program).nodes_after(call, updates, until=[*updates, is_zeroing]) for call in calls}
    found = [
        Backward(call, [o for step, o in updates.items() if step in steps])
        for call, steps in fed.items()
        if steps
    ]
    if not found or any(receiver(backward.tensor, "scale") for backward in found):
        raise CannotFix(
            "neither `amp.scale_loss` nor a plain backward pass can be traced to its optimizer; give the "
            "code that trains it a GradScaler by hand"
        )
    return found


def _add_autocast(
    draft: Draft, group: Group, scaler: ScalerThreader, backwards: list[Backward]
) -> AutocastPlan:
    is_always_on = scaler.is_always_on()

    def header_at(at: ast.stmt, option: str | None) -> str:
        enabled = None if is_always_on else f"enabled={scaler.name_near(at)}.is_enabled()"
        return f"with {draft.native('autocast', at, enabled, option)}:"

    doubles = Float64Inputs(draft.program, group)
    inputs = doubles.convert()
    try:
        plan = plan_autocast(draft.program, group, backwards, header_at, inputs)
    except OutOfReach:
        raise
    except CannotFix as refusal:
        plan = plan_float32(refusal, backwards, inputs)
    draft.add(*plan.operations)
    draft.notes += plan.notes + doubles.notes
    return plan


def _closing_notes(draft: Draft, group: Group, scaler: ScalerThreader) -> Iterator[str]:
    target = draft.program.target("torch", group.uses[0].node)
    if not group.calls(SCALE_LOSS):
        yield "The loss was not scaled under apex. Now it is, so small gradients no longer vanish."
    for function, name in scaler.optional.items():
        if draft.program.calls.runs(function, is_backward) or function.name == "__init__":
            yield f"Callers of `{function.name}` that pass no `{name}` train in float32."
    if target.below("1.6"):
        yield f"Raise the torch requirement from {target.lowest} to 1.6 or later."
    elif target.lowest is None:
        yield _OLD_SPELLING
    yield from _stale_comment_notes(draft, group.files)
    yield from packaging_notes(draft.program)


def _stale_comment_notes(draft: Draft, files: Iterable[SourceFile]) -> list[str]:
    """A note that lists the comments about apex outside the code that the fix removes."""
    places = []
    edited = [edit.node for edit in draft.operations if isinstance(edit, Delete | Unwrap)]
    for file in sorted(files, key=lambda file: file.path):
        imports = (enclosing_try(alias) or statement_of(alias) for alias in apex_imports(draft.program, file))
        gone = {line for node in (*imports, *edited) if file_of(node) is file for line in lines_of(node)}
        stale = (line for line, text in file.comments.items() if _speaks_of_apex(text) and line not in gone)
        places += [f"{display_path(file.path)}:{line}" for line in stale]
    listed = ", ".join(places[:_MOST_PLACES]) + (" and more" if len(places) > _MOST_PLACES else "")
    return [f"Comments still speak of apex, at {listed}."] if places else []


def _speaks_of_apex(comment: str) -> bool:
    return bool(re.search(ABOUT_APEX, comment)) and not re.search(r"codemod:|torch\.(cuda\.)?amp", comment)
