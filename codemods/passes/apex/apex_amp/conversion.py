"""Plans the conversion of one group: all of its sites, or none."""

import ast
from collections.abc import Collection, Iterator

from codemods.findings import CannotFix, Fix, Promise, place
from codemods.fixes.names import variable_holding
from codemods.fixes.pruning import Pruner
from codemods.fixes.threading import Carrier, OutOfReach
from codemods.operations import Insert, Operation
from codemods.passes.apex.advice import packaging_notes
from codemods.passes.apex.apex_amp import scaler
from codemods.passes.apex.apex_amp.autocast.autocasting import Autocasting, plan_autocast, plan_float32
from codemods.passes.apex.apex_amp.autocast.doubles import Doubles
from codemods.passes.apex.apex_amp.autocast.hazards import check_no_native_path, check_no_untraced_override
from codemods.passes.apex.apex_amp.autocast.manual_halving import Halves
from codemods.passes.apex.apex_amp.backwards import (
    merge_twins,
    read_block,
    replace_master_params,
    scale_backward,
)
from codemods.passes.apex.apex_amp.casts import convert_casts
from codemods.passes.apex.apex_amp.comments import stale_comment_notes
from codemods.passes.apex.apex_amp.global_scaler import GlobalCarrier, may_be_global
from codemods.passes.apex.apex_amp.gradients import Backward, Gradients
from codemods.passes.apex.apex_amp.groups import (
    LOAD_STATE_DICT,
    MASTER_PARAMS,
    OLD_INIT,
    REGISTER_HALF,
    SCALE_LOSS,
    Group,
    optimizers_given,
)
from codemods.passes.apex.apex_amp.options import Options, read_options, with_first_scale
from codemods.passes.apex.apex_amp.saved_state import LOAD_NOTE, convert_state
from codemods.passes.apex.apex_amp.scaler_owner import Keeper, find_keeper
from codemods.passes.apex.apex_amp.seeds import check_nothing_is_seeded
from codemods.passes.apex.apex_amp.steps import rewrite_steps
from codemods.passes.apex.apex_amp.unscaling import rewrite_reads
from codemods.queries import (
    Program,
    arguments,
    attribute_on,
    call_of,
    calls_in,
    class_of_self,
    code_of,
    conditions_of,
    dotted,
    last_name,
    position,
    scope_of,
    statement_of,
)
from codemods.training.roles import is_optimizer, uses_of

_INFERENCE_NOTE = (
    "This model now runs in float32; put its forward passes under autocast to get the speed back."
)
_OLD_SPELLING = (
    "This spelling works from torch 1.6 on, with a warning from 2.4; --target-torch 2.4 writes the new one."
)


def convert(program: Program, group: Group) -> Fix:
    _check_group(program, group)
    if not group.calls(SCALE_LOSS):
        return _leave_float32(program, group)
    options = with_first_scale([read_options(program, call) for call in group.initializers], group)
    managed = group.managed(program)
    holders = scaler.holders_of(program, group)
    carrier = Carrier(program, scaler.homes_of(program, group, holders), managed, scaler.NAMES, holders)
    try:
        return _Conversion(program, group, options, carrier).plan()
    except OutOfReach:
        if keeper := find_keeper(program, group, options):
            carrier = Carrier(program, {keeper.constructor: keeper.name}, managed, scaler.NAMES)
            return _Conversion(program, group, options, carrier, keeper).plan()
        if may_be_global(program, group):
            return _Conversion(program, group, options, GlobalCarrier(program, group, managed)).plan()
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
    for attribute in map(attribute_on, uses_of(program, group.optimizers)):
        if attribute and (
            attribute.attr == "_amp_stash" or (attribute.attr == "step" and not call_of(attribute))
        ):
            raise CannotFix(
                f"`{code_of(attribute)}` at {place(attribute)} relies on apex having patched the optimizer"
            )
    check_no_native_path(program, group)


def _is_wrapper(program: Program, call: ast.Call) -> bool:
    """One of the project's that has `param_groups` is stepped by the scaler like any optimizer."""
    classes = program.classes
    made = [classes.lineage(cls) for cls in classes.made_by(call)]
    if made and all(
        classes.declared(lineage, "param_groups")
        or any(classes.stores(cls, "param_groups") for cls in lineage)
        for lineage in made
    ):
        return False
    first = arguments(call)[:1]
    wraps = any(is_optimizer(program, o) for given in first for o in program.values.objects(given))
    is_named_so = any(last_name(given) in ("optimizer", "optim", "base_optimizer") for given in first)
    return wraps or is_named_so or (bool(made) and not is_optimizer(program, call))


def _leave_float32(program: Program, group: Group) -> Fix:
    pruner, halves = Pruner(), Halves(program, group, ())
    operations = _drop_inference_only(program, group, pruner) + halves.convert(pruner)
    doubles = Doubles(program, group)
    operations += [*convert_casts(program, group), *doubles.convert(), *pruner.operations()]
    notes = [_INFERENCE_NOTE, *doubles.notes, *halves.notes, *packaging_notes(program.settings)]
    return Fix("Drop the inference-only set-up of amp", operations, notes=notes)


def _drop_inference_only(program: Program, group: Group, pruner: Pruner) -> list[Operation]:
    operations: list[Operation] = []
    for call in group.inference_only:
        if call in group.calls(OLD_INIT):
            pruner.remove(statement_of(call))
        else:
            operations += scaler.drop_initialize(read_options(program, call), pruner)
    return operations


class _Conversion:
    def __init__(
        self,
        program: Program,
        group: Group,
        options: list[Options],
        carrier: Carrier,
        keeper: Keeper | None = None,
    ) -> None:
        self._program = program
        self._group = group
        self._options = options
        self._keeper = keeper
        self._carrier = carrier
        self._pruner = Pruner()
        self._operations: list[Operation] = []
        self._promises = [Promise.MIXED_PRECISION]
        self._notes = [note for read in options for note in read.notes]

    def plan(self) -> Fix:
        program, group, carrier = self._program, self._group, self._carrier
        backwards = list(self._convert_gradients().backwards.values())
        self._operations += convert_state(program, group, self._scaler_at)
        self._notes += [LOAD_NOTE] if group.calls(LOAD_STATE_DICT) else []
        scalers = [
            carrier.name_at(self._optimizer_at(b.statement, b.optimizers), b.statement) for b in backwards
        ]
        autocasting = self._add_autocast(backwards)
        for backward, name in zip(backwards, scalers, strict=True):
            self._operations += scale_backward(backward, name, autocasting.loss_names.get(backward.call))
        halves = Halves(program, group, autocasting.regions)
        self._operations += convert_casts(program, group) + halves.convert(self._pruner)
        for node in (*group.nodes(REGISTER_HALF), *group.first_scales):
            self._pruner.remove(statement_of(node))
        self._operations += _drop_inference_only(program, group, self._pruner)
        self._operations += self._defaults()
        self._create_scalers()
        self._operations += [*self._pruner.operations(), *carrier.operations]
        notes = [*self._notes, *halves.notes, *self._closing_notes()]
        title = "Use torch's own GradScaler and autocast"
        return Fix(title, self._operations, notes=list(dict.fromkeys(notes)), promises=self._promises)

    def _closing_notes(self) -> Iterator[str]:
        settings = self._program.settings
        for function, name in self._carrier.optional.items():
            yield f"Callers of `{function.name}` that pass no `{name}` train in float32."
        if settings.torch.below("1.6"):
            yield f"Raise the torch requirement from {settings.torch.lowest} to 1.6 or later."
        elif settings.torch.lowest is None:
            yield _OLD_SPELLING
        yield from stale_comment_notes(self._program, self._group.files, self._operations)
        yield from packaging_notes(settings)

    def _placements(self) -> list[scaler.Placement]:
        placed = [] if self._keeper else self._options
        return [scaler.placement_of(self._program, options, self._carrier) for options in placed]

    def _create_scalers(self) -> None:
        program, placements = self._program, self._placements()
        if keeper := self._keeper:
            code, imports = scaler.new_scaler(program, keeper.after, self._options[0], keeper.enabled)
            self._operations += [Insert(keeper.after, "after", f"{keeper.name} = {code}"), *imports]
            self._operations += scaler.drop_initialize(self._options[0], self._pruner)
            self._notes.append(f"The scaler lives in `{keeper.name}`, and follows that object's own flag.")
        for placement in placements:
            if placement.is_always_on and conditions_of(placement.options.call, within=placement.top):
                self._notes.append("Having apex was the only switch: mixed precision is now on for everyone.")
            if any(placement.repeats(other) for other in placements):
                self._operations += scaler.drop_initialize(placement.options, self._pruner)
            else:
                name = self._carrier.homes[scope_of(placement.top)]
                self._operations += scaler.create_scaler(program, placement, name, self._pruner)

    def _convert_gradients(self) -> Gradients:
        program, name_at = self._program, self._carrier.name_at
        blocks = [read_block(call) for call in self._group.calls(SCALE_LOSS)]
        master_params = self._group.calls(MASTER_PARAMS)
        merges, twins = merge_twins(program, blocks, master_params)
        gradients = Gradients(program, self._group.optimizers, [*blocks, *twins])
        check_no_untraced_override(program, gradients.backwards)
        self._operations += merges
        self._operations += [replace_master_params(program, call) for call in master_params]
        for clip in (call for block in blocks if block.block for call in calls_in(block.block)):
            if "clip_grad" in last_name(clip):
                self._notes.append(f"The clip at {place(clip)} sees scaled gradients, as it did under apex.")
        unscaling = rewrite_reads(program, gradients, name_at)
        self._operations += unscaling.operations + rewrite_steps(
            program, gradients, name_at, unscaling.skippable
        )
        self._notes += unscaling.notes
        check_nothing_is_seeded(program, self._group, gradients)
        return gradients

    def _optimizer_at(self, at: ast.AST, known: Collection[ast.expr] = ()) -> str | None:
        spelt = (dotted(node) for node in known if scope_of(node) is scope_of(at))
        fits = self._group.optimizers.intersection
        # A subclass has the attribute too, even if none of its own methods names it.
        given = (
            node for call in self._group.calls(SCALE_LOSS) for node in optimizers_given(call, SCALE_LOSS)
        )
        attributes = (dotted(n) for n in given if isinstance(n, ast.Attribute) and class_of_self(n.value))
        inherited = (name for name in attributes if name and fits(self._program.values.origins_at(name, at)))
        return next(spelt, None) or variable_holding(self._program, at, fits) or next(inherited, None)

    def _scaler_at(self, at: ast.AST) -> str:
        return self._carrier.name_at(self._optimizer_at(at), at)

    def _defaults(self) -> list[Operation]:
        carrier = self._carrier
        if isinstance(carrier, GlobalCarrier):
            return carrier.declarations()
        return scaler.defaults(self._program, carrier, self._placements())

    def _add_autocast(self, backwards: list[Backward]) -> Autocasting:
        program, carrier, placements = self._program, self._carrier, self._placements()
        has_defaults = carrier.optional or self._defaults()
        is_always_on = bool(placements) and all(p.is_always_on for p in placements) and not has_defaults
        doubles = Doubles(program, self._group)
        inputs = doubles.convert()
        try:
            plan = plan_autocast(
                program, self._group, backwards, lambda at: self._header(at, is_always_on), inputs
            )
        except OutOfReach:
            raise
        except CannotFix as refusal:
            plan = plan_float32(refusal, backwards, inputs)
            self._promises.append(Promise.FLOAT32)
        self._operations += plan.operations
        self._notes += [*plan.notes, *doubles.notes]
        return plan

    def _header(self, at: ast.stmt, is_always_on: bool) -> str:
        enabled = None if is_always_on else f"enabled={self._scaler_at(at)}.is_enabled()"
        autocast, imports = scaler.native_call(self._program, "autocast", at, enabled)
        self._operations += imports
        return f"with {autocast}:"
