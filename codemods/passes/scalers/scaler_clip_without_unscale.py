"""Gradients are clipped while they are still multiplied by the loss scale.

Symptom
    None that is visible. Training is slow or stands still, and the logged gradient norm is huge.

Cause
    After `scaler.scale(loss).backward()` the gradients are about 65,536 times their true size. They are
    clipped at that size, and `scaler.step` then divides them by the scale.

Example
    ```diff
     import torch
     scaler = torch.amp.GradScaler("cuda")
     for batch in loader:
         scaler.scale(model(batch)).backward()
    +    scaler.unscale_(optimizer)
         torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
         scaler.step(optimizer)
         scaler.update()
    ```

Withheld
    Always graded `review`: updates grow by orders of magnitude, and the rate may have been tuned around
    the fault. Where a norm is clipped on every micro-batch, the threshold is scaled instead. Withheld if
    the step can be skipped without `update()`, other code already divides by the scale, or unknown code
    that can get at the scaler runs before the step. A threshold as large as the scale is not reported.

Reference
    https://pytorch.org/docs/stable/notes/amp_examples.html#gradient-clipping
"""

import ast
from collections.abc import Iterable, Iterator
from functools import partial

from codemods.api import Pass
from codemods.findings import CannotFix, Finding, Fix, Grade, place
from codemods.fixes.names import variable_holding
from codemods.operations import Insert, Move, Operation, Replace, Surround
from codemods.queries import (
    Program,
    Visit,
    argument,
    assigned_between,
    backward_slice,
    block_of,
    calls_in,
    code_of,
    common_block,
    enclosing_loops,
    last_name,
    may_be_caught,
    operand,
    parent,
    position,
    read_in,
    receiver,
    receiver_of,
    scope_of,
    statement_in,
    statement_of,
)
from codemods.training import catalogue
from codemods.training.models.usage import models_of, parameter_owners, prefixes_of
from codemods.training.roles import is_backward, is_optimizer, objects_of
from codemods.training.scalers.calls import (
    SCALE_READS,
    compensates_for_scale,
    is_clip,
    is_same_optimizer,
    is_zeroing,
    may_be_same_optimizer,
    may_raise,
    optimizer_of,
    optimizers_used_by,
)
from codemods.training.scalers.scaler import Scaler, scalers
from codemods.training.scalers.timeline import conditions_beyond

NAME = "scaler-clip-without-unscale"
_MESSAGE = "These gradients are clipped while still scaled, so the updates are far too small."
_DEFAULT_SCALE = 2**16
_LARGEST_USUAL_THRESHOLD = 100
_NOTES = ("Updates become much larger. Check the learning rate if it was tuned with this fault in place.",)


def _inspect(program: Program, scaler: Scaler) -> Iterator[Finding]:
    reported: set[ast.AST] = set()
    for step in scaler.steps:
        clips = _scaled_clips(program, scaler, step) if scaler.is_first_for(step) else []
        if clips and clips[0].node not in reported:
            reported.add(clips[0].node)
            yield Finding.planned(NAME, clips[0].node, _MESSAGE, partial(_fix, program, scaler, step, clips))


def _scaled_clips(program: Program, scaler: Scaler, step: ast.Call) -> list[Visit]:
    """The clips that can run between a scaled backward pass and the step, with no unscaling before them."""
    is_a_clip = partial(is_clip, program)

    def may_unscale(node: ast.AST) -> bool:
        if isinstance(node, ast.If):  # its test may well be the clip's own, spelt otherwise
            calls = calls_in(node)
            has_unscale = any(last_name(call) == "unscale_" and may_unscale(call) for call in calls)
            return has_unscale and not any(map(is_a_clip, calls))
        if not isinstance(node, ast.Call):
            return compensates_for_scale(node)
        if receiver(node, "unscale_") or node in scaler.steps:
            return may_be_same_optimizer(program, node, step)
        return scaler.may_call(node, "unscale_") or compensates_for_scale(node)

    try:
        visits = scaler.visits_after_backward([is_a_clip], until=[may_unscale])
    except CannotFix:
        return []
    return [
        visit
        for visit in sorted(dict.fromkeys(visits), key=lambda visit: position(visit.node))
        if isinstance(visit.node, ast.Call)
        and _has_unscaled_threshold(program, scaler, visit.node)
        and _clips_for(program, scaler, visit.node, step)
        and scaler.reaches_before_update(visit.node, step)
    ]


def _threshold(clip: ast.Call) -> ast.expr | None:
    return argument(clip, 1, "max_norm") or argument(clip, 1, "clip_value")


def _has_unscaled_threshold(program: Program, scaler: Scaler, clip: ast.Call) -> bool:
    """Whether the threshold is meant for unscaled gradients. A vast one only measures the norm."""
    threshold = _threshold(clip)
    sources = backward_slice(program, threshold) if threshold else []
    words = {str(node.value) if isinstance(node, ast.Constant) else last_name(node) for node in sources}
    start = argument(scaler.creation, None, "init_scale")
    starts = _numbers_in(backward_slice(program, start)) if start else set()
    numbers = _numbers_in(sources)
    is_sized_for_scale = (
        max(numbers, default=0) >= _DEFAULT_SCALE
        or max(numbers & starts, default=0) > _LARGEST_USUAL_THRESHOLD
    )
    return bool(sources) and words.isdisjoint((*SCALE_READS, "inf")) and not is_sized_for_scale


def _numbers_in(nodes: Iterable[ast.AST]) -> set[float]:
    return {n.value for n in nodes if isinstance(n, ast.Constant) and isinstance(n.value, int | float)}


def _clips_for(program: Program, scaler: Scaler, clip: ast.Call, step: ast.Call) -> bool:
    """Whether the clipped gradients are those of the optimizer that this step is for."""
    owners = parameter_owners(program, clip)
    clipped = objects_of(program.values, (whole for owner in owners for whole in prefixes_of(owner)))
    known = [
        o for o in optimizers_used_by(program, step) if isinstance(o, ast.Call) and is_optimizer(program, o)
    ]
    trained = {model for optimizer in known for model in models_of(program, optimizer)}
    if clipped and trained:
        return not clipped.isdisjoint(trained)
    return all(is_same_optimizer(program, step, other) for other in scaler.steps)


def _fix(program: Program, scaler: Scaler, step: ast.Call, clips: list[Visit]) -> Fix:
    first = clips[0].node
    if scaler.nodes_after(first, [_divides_by_scale], until=[is_backward]):
        raise CannotFix("other code allows for the scale by hand; call `unscale_` first and take that out")
    scaler.require_no_hidden_call("unscale_", *scaler.backwards, until=scaler.steps)
    for other in scaler.steps:
        is_other = not is_same_optimizer(program, step, other)
        if is_other and first in [visit.node for visit in _scaled_clips(program, scaler, other)]:
            raise CannotFix("it clips for several optimizers; call `unscale_` for each of them first")
    for visit in (*clips, *scaler.visits_after(first, [may_raise], until=[step])):
        if may_raise(visit.node) and may_be_caught(program, (*visit.stack, visit.node)[0]):
            raise CannotFix(
                f"an error at {place(visit.node)} may skip `update()`, so the next `unscale_` would raise"
            )
    anchor = _anchor(scaler, step, clips)
    name, optimizer = _scaler_and_optimizer_at(program, scaler, step, anchor)
    unscales = [unscale for unscale in scaler.unscales if may_be_same_optimizer(program, unscale, step)]
    # What must not follow a new `unscale_` before the step: itself, another one, or a backward pass.
    clashes: list[ast.AST] = [anchor, *unscales, *scaler.backwards]
    ends = [step, *clashes]
    # A helper that clips may have other callers, which this step never follows.
    site = _call_site(clips[0], step)
    if program.calls.runs(site, ends.__contains__):
        site = first
    met = scaler.nodes_after(site, clashes, until=ends)
    if len(met) == 1 and met[0] in unscales and statement_of(met[0]) in block_of(anchor):
        if not scaler.reaches_before_update(met[0], anchor):
            move = Move(statement_of(met[0]), anchor, "(?i)unscal")
            return Fix("Move `unscale_` ahead of the clip", [move], Grade.REVIEW, _NOTES)
    if met and scaler.reaches(site, clashes, until=[step, scaler.resets]):
        return _scale_threshold(program, scaler, clips, name)
    code = f"{name}.unscale_({optimizer})"
    if switches := [term for term in conditions_beyond(step, anchor) if scaler.is_switch(term)]:
        if scope_of(step) is not scope_of(anchor):
            raise CannotFix("the scaler is optional, so `unscale_` needs the same guard as its step")
        code = f"if {' and '.join(term.code() for term in switches)}:\n\t{code}"
    return Fix("Unscale the gradients before the clip", [Insert(anchor, "above", code)], Grade.REVIEW, _NOTES)


def _divides_by_scale(node: ast.AST) -> bool:
    return last_name(node) in SCALE_READS and isinstance(parent(node), ast.BinOp)


def _call_site(clip: Visit, step: ast.Call) -> ast.AST:
    """The call that leads to the clip from the step's function, else the clip itself."""
    return next((node for node in (*clip.stack, clip.node) if scope_of(node) is scope_of(step)), clip.node)


def _anchor(scaler: Scaler, step: ast.Call, clips: list[Visit]) -> ast.stmt:
    """The statement that comes ahead of all the clips and runs once, in the step's function if it can be."""
    sites = [_call_site(clip, step) for clip in clips]
    first = min(sites, key=position)
    anchor = statement_in(common_block(sites) or [], first)
    if anchor is None or any(call in scaler.backwards for call in calls_in(anchor)):
        raise CannotFix(
            f"there is no one place ahead of all the clips; call `unscale_` before {place(first)}"
        )
    inner_loops = [loop for loop in enclosing_loops(anchor) if loop not in enclosing_loops(step)]
    return next((loop for loop in reversed(inner_loops) if not scaler.scales_in(loop)), anchor)


def _scaler_and_optimizer_at(
    program: Program, scaler: Scaler, step: ast.Call, anchor: ast.stmt
) -> tuple[str, str]:
    if scope_of(step) is scope_of(anchor):
        if not read_in(step) & assigned_between(anchor, step):
            return code_of(receiver_of(step)), code_of(optimizer_of(step))
    else:
        optimizers = optimizers_used_by(program, step)
        name = variable_holding(program, anchor, lambda held: scaler.creation in held)
        optimizer = variable_holding(program, anchor, lambda held: held == optimizers)
        if name and optimizer and len(optimizers) == 1:
            return name, optimizer
    raise CannotFix("the scaler and its optimizer are not both at hand here; call `unscale_` before the clip")


def _scale_threshold(program: Program, scaler: Scaler, clips: list[Visit], name: str) -> Fix:
    """The fix for a clip that runs more often than `unscale_` may: a norm can be clipped at any scale."""
    operations: list[Operation] = []
    for clip in dict.fromkeys(visit.node for visit in clips):
        assert isinstance(clip, ast.Call)
        threshold = _threshold(clip)
        if (
            threshold is None
            or program.callee_name(clip) not in catalogue.NORM_CLIPS
            or not isinstance(parent(clip), ast.Expr | ast.Assign)
            or not any(scope_of(scale) is scope_of(clip) for scale in scaler.scales)
            or any(conditions_beyond(scale, clip) for scale in scaler.scales)
            or not scaler.reaches(clip, scaler.backwards, until=[is_zeroing])
        ):
            raise CannotFix(
                "`unscale_` may run only once for each `update()`, and this clip can run more often; "
                "unscale and clip just before the step"
            )
        operations.append(Replace(threshold, f"{operand(threshold)} * {name}.get_scale()"))
        if isinstance(parent(clip), ast.Assign):
            operations.append(Surround(clip, suffix=f" / {name}.get_scale()"))
    return Fix("Multiply the threshold by the scale", operations, Grade.REVIEW, _NOTES)


PASS = Pass(NAME, scalers, _inspect)
