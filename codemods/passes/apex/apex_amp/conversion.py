"""Plans the conversion of one group: all of its sites, or none."""

import ast
from collections.abc import Collection, Iterator
from functools import partial

from codemods.findings import CannotFix, Fix, Promise, place
from codemods.fixes.threading import OutOfReach, Threader
from codemods.operations import Insert
from codemods.passes.apex.advice import packaging_notes
from codemods.passes.apex.apex_amp.autocast.autocasting import AutocastPlan, plan_autocast, plan_float32
from codemods.passes.apex.apex_amp.autocast.float64_inputs import Float64Inputs
from codemods.passes.apex.apex_amp.autocast.hazards import check_no_native_path, check_no_untraced_override
from codemods.passes.apex.apex_amp.autocast.manual_casts import ManualCasts
from codemods.passes.apex.apex_amp.backwards import (
    Backward,
    merge_equal_branches,
    read_block,
    replace_master_params,
    scale_backward,
)
from codemods.passes.apex.apex_amp.casts import convert_casts
from codemods.passes.apex.apex_amp.comments import stale_comment_notes
from codemods.passes.apex.apex_amp.draft import Draft
from codemods.passes.apex.apex_amp.gradients.flow import optimizer_name
from codemods.passes.apex.apex_amp.gradients.prefilled import check_nothing_is_prefilled
from codemods.passes.apex.apex_amp.gradients.steps import check_steps, rewrite_steps
from codemods.passes.apex.apex_amp.gradients.tracing import trace_gradients
from codemods.passes.apex.apex_amp.gradients.unscaling import rewrite_reads
from codemods.passes.apex.apex_amp.groups import (
    MASTER_PARAMS,
    OLD_INIT,
    REGISTER_HALF,
    SCALE_LOSS,
    Group,
    optimizers_given,
)
from codemods.passes.apex.apex_amp.initialize import drop_initialize
from codemods.passes.apex.apex_amp.options import AmpOptions, read_options, with_first_scale
from codemods.passes.apex.apex_amp.saved_state import convert_state
from codemods.passes.apex.apex_amp.scaler.as_global import GlobalThreader, may_be_global
from codemods.passes.apex.apex_amp.scaler.defaults import add_defaults
from codemods.passes.apex.apex_amp.scaler.naming import NAMES, scaler_names, wrapper_classes
from codemods.passes.apex.apex_amp.scaler.owner import OwnedScaler, owned_scaler
from codemods.passes.apex.apex_amp.scaler.placement import Placement, create_scalers, new_scaler, placement_of
from codemods.queries import (
    Program,
    arguments,
    attribute_on,
    binders,
    call_of,
    calls_in,
    class_of_self,
    code_of,
    dotted,
    last_name,
    position,
    scope_of,
    statement_of,
)
from codemods.training.roles import is_optimizer, may_be_optimizer, uses_of_origins

_INFERENCE_NOTE = (
    "This model now runs in float32; put its forward passes under autocast to get the speed back."
)
_OLD_SPELLING = (
    "This spelling works from torch 1.6 on, with a warning from 2.4; --target-torch 2.4 writes the new one."
)


def convert(program: Program, group: Group) -> Fix:
    """The fix for the group. The scaler follows the optimizer, or else is a class's own or a global."""
    _check_group(program, group)
    if not group.calls(SCALE_LOSS):
        return _leave_float32(program, group)
    options = with_first_scale([read_options(program, call) for call in group.initializers], group)
    conversion = partial(_Conversion, program, group, options)
    managed, wrappers = group.managed(program), wrapper_classes(program, group)
    threader = Threader(program, scaler_names(program, group, wrappers), managed, NAMES, wrappers)
    try:
        return conversion(threader).plan()
    except OutOfReach:
        if len(options) == 1 and (owned := owned_scaler(program, group, options[0])):
            threader = Threader(program, {scope_of(owned.after): owned.name}, managed, NAMES)
            return conversion(threader, owned).plan()
        if may_be_global(program, group):
            return conversion(GlobalThreader(program, group)).plan()
        raise


def _check_group(program: Program, group: Group) -> None:
    if not group.initializers and (group.calls(SCALE_LOSS) or not group.inference_only):
        raise CannotFix(
            "no `amp.initialize` can be traced to this optimizer; hand it over as a plain argument or "
            "attribute, or create a GradScaler beside it by hand"
        )
    for use in group.obstacles:
        raise CannotFix(
            f"`{code_of(use.node)}` at {place(use.node)} shares amp's state; deal with its finding first"
        )
    if group.optimizers and not group.calls(SCALE_LOSS):
        raise CannotFix(
            "no `amp.scale_loss` can be traced to its optimizer, so gradients were never scaled; "
            "add one and run this again, or delete the call to train in float32"
        )
    for optimizer in sorted((o for o in group.optimizers if isinstance(o, ast.Call)), key=position):
        if _is_wrapper(program, optimizer):
            raise CannotFix(
                f"the optimizer is wrapped at {place(optimizer)}; give amp the inner one, or call "
                "`scaler.step` on the wrapper by hand if it has `param_groups`"
            )
    for attribute in map(attribute_on, uses_of_origins(program, group.optimizers)):
        if attribute and (
            attribute.attr == "_amp_stash" or (attribute.attr == "step" and not call_of(attribute))
        ):
            raise CannotFix(
                f"`{code_of(attribute)}` at {place(attribute)} relies on apex having patched the optimizer"
            )
    check_no_native_path(program, group)


def _is_wrapper(program: Program, call: ast.Call) -> bool:
    """Whether the call wraps an optimizer in something that the scaler cannot step.

    A class of the project's that has `param_groups` is stepped like any optimizer.
    """
    classes = program.classes
    made = classes.made_by(call)
    if made and all(
        any(binders("param_groups", c) or classes.stores(c, "param_groups") for c in classes.lineage(cls))
        for cls in made
    ):
        return False
    wraps = any(
        may_be_optimizer(program, given) or last_name(given) in ("optimizer", "optim", "base_optimizer")
        for given in arguments(call)[:1]
    )
    return wraps or (bool(made) and not is_optimizer(program, call))


def _leave_float32(program: Program, group: Group) -> Fix:
    draft, halves = Draft(program), ManualCasts(program, group, ())
    _drop_inference_only(draft, group)
    draft.add(*halves.convert(draft.pruner))
    doubles = Float64Inputs(program, group)
    convert_casts(draft, group)
    draft.add(*doubles.convert(), *draft.pruner.operations())
    notes = [_INFERENCE_NOTE, *doubles.notes, *halves.notes, *packaging_notes(program.settings)]
    return Fix("Drop the inference-only set-up of amp", draft.operations, notes=notes)


def _drop_inference_only(draft: Draft, group: Group) -> None:
    for call in group.inference_only:
        if call in group.calls(OLD_INIT):
            draft.pruner.remove(statement_of(call))
        else:
            drop_initialize(draft, read_options(draft.program, call))


class _Conversion:
    """One attempt at the fix, with one way of bringing the scaler to its users."""

    def __init__(
        self,
        program: Program,
        group: Group,
        options: list[AmpOptions],
        threader: Threader,
        owned: OwnedScaler | None = None,
    ) -> None:
        self._program = program
        self._group = group
        self._options = options
        self._threader = threader
        self._owned = owned
        self._draft = Draft(program)
        self._promises = [Promise.MIXED_PRECISION]

    def plan(self) -> Fix:
        group, draft = self._group, self._draft
        draft.notes += (note for options in self._options for note in options.notes)
        backwards = self._convert_gradients()
        convert_state(draft, group, self._scaler_at)
        scalers = [self._scaler_at(backward.statement, backward.optimizers) for backward in backwards]
        autocasting = self._add_autocast(backwards)
        for backward, name in zip(backwards, scalers, strict=True):
            draft.add(*scale_backward(backward, name, autocasting.loss_names.get(backward.call)))
        halves = ManualCasts(self._program, group, autocasting.regions)
        convert_casts(draft, group)
        draft.add(*halves.convert(draft.pruner))
        for node in (*group.nodes(REGISTER_HALF), *group.first_scales):
            draft.pruner.remove(statement_of(node))
        _drop_inference_only(draft, group)
        self._add_defaults(draft)
        self._create_scalers()
        draft.add(*draft.pruner.operations(), *self._threader.operations)
        notes = list(dict.fromkeys([*draft.notes, *halves.notes, *self._closing_notes()]))
        title = "Use torch's own GradScaler and autocast"
        return Fix(title, draft.operations, notes=notes, promises=self._promises)

    def _convert_gradients(self) -> list[Backward]:
        """Converts the reads of the gradients and the steps. Returns the backward passes to scale."""
        program, group, draft, name_at = self._program, self._group, self._draft, self._threader.name_at
        blocks = [read_block(call) for call in group.calls(SCALE_LOSS)]
        master_params = group.calls(MASTER_PARAMS)
        plain = merge_equal_branches(draft, blocks, master_params)
        gradients = trace_gradients(program, group.optimizers, blocks + plain)
        check_steps(gradients)
        check_no_untraced_override(program, gradients.backwards)
        draft.add(*(replace_master_params(program, call) for call in master_params))
        for clip in (call for block in gradients.blocks for call in calls_in(block)):
            if "clip_grad" in last_name(clip):
                draft.notes.append(f"The clip at {place(clip)} sees scaled gradients, as it did under apex.")
        skippable = rewrite_reads(draft, gradients, name_at)
        rewrite_steps(draft, gradients, name_at, skippable)
        check_nothing_is_prefilled(program, group, gradients)
        return list(gradients.backwards.values())

    def _scaler_at(self, at: ast.AST, known: Collection[ast.expr] = ()) -> str:
        """How to spell the scaler at the node. `known` has ways to spell its optimizer."""
        program, optimizers = self._program, self._group.optimizers
        # A subclass has the attribute too, even if none of its own methods names it.
        given = (
            node for call in self._group.calls(SCALE_LOSS) for node in optimizers_given(call, SCALE_LOSS)
        )
        attributes = (dotted(n) for n in given if isinstance(n, ast.Attribute) and class_of_self(n.value))
        inherited = (a for a in attributes if a and optimizers.intersection(program.values.origins_at(a, at)))
        optimizer = optimizer_name(program, at, optimizers, known) or next(inherited, None)
        return self._threader.name_at(optimizer, at)

    def _add_autocast(self, backwards: list[Backward]) -> AutocastPlan:
        program, draft, placements = self._program, self._draft, self._placements()
        has_defaults = self._threader.optional or self._add_defaults(Draft(program)).operations
        is_always_on = placements and all(p.is_always_on for p in placements) and not has_defaults

        def header_at(at: ast.stmt) -> str:
            enabled = None if is_always_on else f"enabled={self._scaler_at(at)}.is_enabled()"
            return f"with {draft.native('autocast', at, enabled)}:"

        doubles = Float64Inputs(program, self._group)
        inputs = doubles.convert()
        try:
            plan = plan_autocast(program, self._group, backwards, header_at, inputs)
        except OutOfReach:
            raise
        except CannotFix as refusal:
            plan = plan_float32(refusal, backwards, inputs)
            self._promises.append(Promise.FLOAT32)
        draft.add(*plan.operations)
        draft.notes += plan.notes + doubles.notes
        return plan

    def _placements(self) -> list[Placement]:
        """Not cached, since they change as the threader meets more uses."""
        return [] if self._owned else [placement_of(self._program, o, self._threader) for o in self._options]

    def _add_defaults(self, draft: Draft) -> Draft:
        if isinstance(self._threader, GlobalThreader):
            self._threader.declare(draft)
        else:
            add_defaults(draft, self._threader, self._placements())
        return draft

    def _create_scalers(self) -> None:
        draft, options = self._draft, self._options[0]
        if owned := self._owned:
            code = new_scaler(draft, owned.after, options, owned.enabled)
            draft.add(Insert(owned.after, "after", f"{owned.name} = {code}"))
            drop_initialize(draft, options)
            draft.notes.append(f"The scaler lives in `{owned.name}`, and follows that object's own flag.")
        else:
            create_scalers(draft, self._placements(), self._threader.defined_in)

    def _closing_notes(self) -> Iterator[str]:
        settings = self._program.settings
        for function, name in self._threader.optional.items():
            yield f"Callers of `{function.name}` that pass no `{name}` train in float32."
        if settings.torch.below("1.6"):
            yield f"Raise the torch requirement from {settings.torch.lowest} to 1.6 or later."
        elif settings.torch.lowest is None:
            yield _OLD_SPELLING
        yield from stale_comment_notes(self._draft, self._group.files)
        yield from packaging_notes(settings)
