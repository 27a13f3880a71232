"""A learning-rate scheduler is created, and nothing ever steps it.

Symptom
    None that is visible. The rate stays constant, or at 0 under a warm-up schedule.

Cause
    A scheduler changes the rate only when `step` is called. ReduceLROnPlateau also has to be given
    the metric that it watches.

Example
    ```diff
     import torch
     optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
     scheduler = torch.optim.lr_scheduler.ReduceLROnPlateau(optimizer)
     for epoch in range(10):
         for x, y in loader:
             torch.nn.functional.mse_loss(model(x), y).backward()
             optimizer.step()
         with torch.no_grad():
             val_loss = torch.nn.functional.mse_loss(model(val_x), val_y)
    +    scheduler.step(val_loss)
    ```

Withheld
    If its step is commented out, or other code sets the rate. If the schedule's length does not fit the
    run, or its formula may raise. If no single validation number fits the plateau scheduler's `mode`. If the
    step belongs in code that other scripts share, and only this one lacks it. A schedule that must not pass
    its end, such as OneCycleLR, is stepped under a test unless it provably lasts the run. The fix is graded
    `review` if nothing shows whether the schedule counts epochs or updates, if only some of the kinds that
    may be chosen take a metric, or if a length in batches has to be divided for accumulation.
    A scheduler that is handed to code out of sight, such as a Trainer, is not reported.
    Nor is one that a loop advances through `last_epoch`. There is no fix if `last_epoch` is anything but
    where the loop resumes, if the scheduler only takes over the state of another stage, or if `step` is
    replaced. Nor if the project patches its class or a base, which may make it step itself, or if
    training runs text with `eval` or `exec` that may be a step.

Reference
    https://pytorch.org/docs/stable/optim.html#how-to-adjust-learning-rate
"""

import ast
from collections.abc import Iterator
from functools import partial

from codemods.api import Pass
from codemods.findings import CannotFix, Finding, Fix, place
from codemods.fixes.stepping.adding import add_step, shared_with
from codemods.fixes.stepping.planning import plan_new_steps
from codemods.queries import (
    Origin,
    Product,
    Program,
    arguments,
    attribute_on,
    backward_slice,
    call_sites,
    dotted,
    enclosing_loops,
    file_of,
    flow_from,
    is_load,
    known_at,
    last_name,
    position,
    products_of,
    remembered,
    scope_of,
    tries_around,
)
from codemods.training import catalogue
from codemods.training.loops.levels import all_nestings, bound_of, counts_rounds, header_of, nestings
from codemods.training.loops.quantities import quantities, quantities_in
from codemods.training.patching import class_patch_of, method_patch_of
from codemods.training.roles import (
    Update,
    UseKind,
    optimizers_of,
    scheduler_creations,
    scheduler_kind,
    update_by,
    update_calls,
    updates_of,
    use_kind,
)
from codemods.training.schedules.positions import given_positions
from codemods.training.schedules.schedulers import is_plateau, members_used, parts_of
from codemods.training.schedules.steps import may_step

NAME = "scheduler-never-stepped"
_NOT_A_STEP = (UseKind.STATE, UseKind.LOOKED_AT, UseKind.INNER_OPTIMIZER, UseKind.AS_SCHEDULER)
_PASSIVE_MEMBERS = catalogue.names("state_dict load_state_dict get_last_lr _last_lr")
_SETTINGS = catalogue.names("milestones gamma step_size T_max eta_min total_steps factor mode min_lrs")


def _inspect(program: Program, scheduler: ast.Call) -> Iterator[Finding]:
    if scheduler_kind(program, scheduler) in catalogue.CONSTANT_SCHEDULERS:
        return
    products = products_of(program, scheduler)
    for product in products:
        flows = [flow_from(program, target) for target in product.targets]
        if not any(
            flow.gaps or any(_may_advance(program, scheduler, u) for u in flow.found) for flow in flows
        ):
            left_out = [*product.others, *_other_optimizers(program, scheduler, product)]
            yield from _inspect_alone(program, scheduler, product.targets[0], left_out)
    if not products and _is_unstepped(program, scheduler):
        yield from _inspect_alone(program, scheduler, scheduler, [])


def _other_optimizers(program: Program, scheduler: ast.Call, product: Product) -> Iterator[ast.Call]:
    """The calls of an optimizer's factory that serve other runs than this product's."""
    sources = set(backward_slice(program, *(given for call in product.calls for given in arguments(call))))
    for optimizer in optimizers_of(program, [scheduler]):
        made = products_of(program, optimizer) if isinstance(optimizer, ast.AST) else []
        if len(own := [other for other in made if not sources.isdisjoint(other.calls)]) == 1:
            yield from own[0].others


def _inspect_alone(
    program: Program, scheduler: ast.Call, at: ast.AST, left_out: list[ast.Call]
) -> Iterator[Finding]:
    """The finding in the one run that `at` belongs to, since a factory or a loop may serve several."""
    script, optimizers = file_of(at).path, optimizers_of(program, [scheduler])
    involved = [*flow_from(program, scheduler).bindings, *update_calls(program, *optimizers)]
    elsewhere = [node for node in involved if not program.index.runs_with(node, script)]
    view = program.as_run_by(script, left_out) if elsewhere or left_out else program
    for finding in _inspect_run(view, scheduler, at):
        edited = [edit.node for edit in finding.fix.operations] if finding.fix else []
        shared = [call for call in left_out if any(program.calls.reaches(call, node) for node in edited)]
        reason = finding.fix and shared_with(program, finding.fix, elsewhere)
        if shared:
            reason = f"the fix has to change code that {place(shared[0])} shares"
        yield finding.withheld(reason) if reason else finding


def _inspect_run(program: Program, scheduler: ast.Call, at: ast.AST) -> Iterator[Finding]:
    if not _is_unstepped(program, scheduler):
        return
    if any(_follows_a_loop(program, given) for given in given_positions(program, scheduler)):
        return
    alternatives = _alternatives(program, scheduler)
    if alternatives[0] is not scheduler:
        return
    updates = updates_of(program, optimizers_of(program, [scheduler]))
    if any(nestings(program, update, scheduler) for update in updates):
        message = f"This {last_name(scheduler)} is never stepped, so the learning rate never follows it."
        yield Finding.planned(NAME, at, message, partial(_fix, program, alternatives, updates))


def _is_unstepped(program: Program, scheduler: ast.Call) -> bool:
    flow = flow_from(program, scheduler)
    is_discarded = "_" in map(last_name, flow.bindings) and not flow.found
    return not (flow.escapes or is_discarded) and not any(
        _may_advance(program, scheduler, use) for use in flow.found
    )


def _may_advance(program: Program, scheduler: ast.Call, use: ast.expr) -> bool:
    member = attribute_on(use)
    if member and member.attr == "step":
        step = update_by(use)
        return step is None or may_step(program, step, scheduler)
    if member and program.classes.made_by(scheduler):
        # One of the project's own may be driven through any other member, or by hooks that it installs.
        is_logged = member.attr == "get_lr" and _only_reads_its_state(program, scheduler)
        return not is_logged and member.attr not in _PASSIVE_MEMBERS
    is_setting = member is not None and member.attr in _SETTINGS
    return not is_setting and use_kind(program, use) not in _NOT_A_STEP


def _only_reads_its_state(program: Program, scheduler: ast.Call) -> bool:
    """Whether its class has no `get_lr` that counts its own calls."""
    methods = program.classes.declared(program.classes.instance_lineage(scheduler), "get_lr")
    nodes = (node for method in methods for node in program.calls.all_run_by(method))
    return not any(isinstance(node, ast.Attribute | ast.Subscript) and not is_load(node) for node in nodes)


def _follows_a_loop(program: Program, given: ast.expr) -> bool:
    """Whether each round of a loop puts the schedule at a new position, which advances it without a step."""
    is_repeated = any(map(enclosing_loops, (given, *call_sites(program, given))))
    sources = (node for node in backward_slice(program, given) if isinstance(node, ast.Name | ast.Attribute))
    return is_repeated and any(counts_rounds(program, node) for node in sources)


def _require_position_is_a_start(program: Program, scheduler: ast.Call, updates: list[Update]) -> None:
    """Raises unless the loop goes from the given position to a fixed end. Else each run may be one step."""
    loops = [nesting.outermost for nesting in all_nestings(program, updates, scheduler)]
    for given in given_positions(program, scheduler):
        start = quantities(program, backward_slice(program, given))
        for loop in loops:
            bound = bound_of(program, loop)
            end = quantities_in(program, bound)
            end |= quantities_in(program, *(origin for origin in end if isinstance(origin, ast.BinOp)))
            resumes = start & quantities(program, backward_slice(program, header_of(loop)))
            if not bound or not resumes or quantities_in(program, given) & end:
                raise CannotFix(f"{place(given)} sets its `last_epoch`, which may be how it is advanced")


def _require_own_checkpoint(program: Program, scheduler: ast.Call) -> None:
    """Raises if it only takes over another's state, and so may be there to hold the rate that was reached."""

    def members(made: ast.Call, name: str) -> list[ast.Attribute]:
        return members_used(program, [made], name)

    for load in members(scheduler, "load_state_dict"):
        is_optional = _is_optional(program, load, scheduler)
        is_inherited = any(
            members(other, "state_dict") and members(other, "step")
            for other in scheduler_creations(program)
            if other not in parts_of(program, scheduler)
            if not is_optional or file_of(other) is file_of(scheduler)
        )
        if is_inherited or (members(scheduler, "get_last_lr") and not members(scheduler, "state_dict")):
            raise CannotFix(
                f"{place(load)} restores it from another stage of training, so it may be paused on purpose"
            )


def _is_optional(program: Program, load: ast.AST, scheduler: ast.Call) -> bool:
    """Whether a run can also start afresh."""
    sites = call_sites(program, load) if scope_of(load) is not scope_of(scheduler) else []
    return any(
        set(known_at(node)) - set(known_at(scheduler)) or tries_around(node) for node in (load, *sites)
    )


def _alternatives(program: Program, scheduler: ast.Call) -> list[ast.Call]:
    """The unstepped schedulers of this optimizer that may end up in the same variable."""

    def variables(call: ast.Call) -> set[object]:
        return {(scope_of(b), dotted(b) or last_name(b)) for b in flow_from(program, call).bindings}

    by_optimizer = _schedulers_by_optimizer(program)
    others = (call for origin in optimizers_of(program, [scheduler]) for call in by_optimizer.get(origin, ()))
    alike = [
        call for call in others if variables(call) & variables(scheduler) and _is_unstepped(program, call)
    ]
    return sorted({scheduler, *alike}, key=lambda call: (is_plateau(program, call), position(call)))


@remembered
def _schedulers_by_optimizer(program: Program) -> dict[Origin, list[ast.Call]]:
    found: dict[Origin, list[ast.Call]] = {}
    for scheduler in scheduler_creations(program):
        for optimizer in optimizers_of(program, [scheduler]):
            found.setdefault(optimizer, []).append(scheduler)
    return found


def _fix(program: Program, schedulers: list[ast.Call], updates: list[Update]) -> Fix:
    if not any(flow_from(program, call).bindings for call in schedulers):
        raise CannotFix("it is not kept in a variable")
    for scheduler in schedulers:
        if site := method_patch_of(program, [scheduler], "step"):
            raise CannotFix(f"{place(site)} replaces `step`, so it may do something else")
        if patch := class_patch_of(program, scheduler):
            raise CannotFix(f"{place(patch)} patches its class, so it may be stepped from there")
        _require_position_is_a_start(program, scheduler, updates)
        _require_own_checkpoint(program, scheduler)
    return add_step(program, schedulers, plan_new_steps(program, schedulers, updates), updates[0])


PASS = Pass(NAME, scheduler_creations, _inspect)
