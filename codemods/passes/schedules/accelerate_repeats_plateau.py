"""A plateau scheduler is given to `accelerator.prepare`, which repeats each of its steps.

Symptom
    None on one process. On several, the rate is cut early, and even while the metric improves.

Cause
    A prepared scheduler is stepped once per process at every call, to make up for the shorter epochs.
    A plateau scheduler sees the same value again, and counts each repeat as an epoch without progress.

Example
    ```diff
     from accelerate import Accelerator
     from torch.optim.lr_scheduler import ReduceLROnPlateau

    -accelerator = Accelerator()
    +accelerator = Accelerator(step_scheduler_with_optimizer=False)
     scheduler = ReduceLROnPlateau(optimizer, patience=2)
     model, optimizer, scheduler = accelerator.prepare(model, optimizer, scheduler)
     for epoch in range(10):
         scheduler.step(accelerator.reduce(run_epoch(model, optimizer), "mean"))
    ```

Withheld
    The option affects every prepared scheduler, so beside others this one is taken out of `prepare` instead.
    That is withheld if `save_state` or `load_state` is used, or if its variable may hold another kind. Both
    are withheld for a step inside `accelerator.accumulate`. The fix is graded `review` if nothing shows that
    the script is meant for several processes. It stays in `prepare` if it or the accelerator goes to code
    that cannot be seen.

Reference
    https://huggingface.co/docs/accelerate/package_reference/torch_wrappers
"""

import ast
from collections.abc import Iterator
from functools import partial

from codemods.api import Pass
from codemods.findings import CannotFix, Finding, Fix, Grade, Promise, place
from codemods.operations import Delete, EditArguments, Operation, Replace
from codemods.queries import (
    Program,
    Sequence,
    ancestors,
    argument,
    arguments,
    backward_slice,
    call_of,
    call_taking,
    code_of,
    flow_from,
    has_unpacking,
    last_name,
    parent,
    require_no_escape,
    require_no_use_after_escape,
    same_code,
    sole_target,
    statement_of,
)
from codemods.training import catalogue
from codemods.training.roles import objects_of, scheduler_kind
from codemods.training.schedules.schedulers import is_plateau, kind_name, members_used

NAME = "accelerate-repeats-plateau"
_MESSAGE = "Once prepared, this plateau scheduler is stepped once per process, which uses up its patience."
_ACCELERATORS = frozenset({"accelerate.Accelerator", "accelerate.accelerator.Accelerator"})
_OPTION = "step_scheduler_with_optimizer"
_COLLECTIVES = catalogue.names(
    "gather gather_for_metrics gather_object reduce all_reduce all_gather broadcast"
)
_SEVERAL_PROCESSES = _COLLECTIVES | catalogue.names(
    "wait_for_everyone is_main_process is_local_main_process num_processes process_index main_process_first"
)


def _subjects(program: Program) -> list[ast.Call]:
    if not program.snapshot.mentions("ReduceLROnPlateau", "_plateau_schedule"):
        return []
    reads = program.reads_of(_ACCELERATORS, ("Accelerator(", "Accelerator as "))
    return [call for read in reads if (call := call_of(read))]


def _inspect(program: Program, accelerator: ast.Call) -> Iterator[Finding]:
    if not _repeats_steps(program, accelerator):
        return
    for given in _prepared(program, accelerator):
        plateaus = _plateaus(program, given)
        if plateaus and _steps(program, given):
            sources = backward_slice(program, *(node for made in plateaus for node in arguments(made)[1:]))
            if "num_processes" not in map(last_name, sources):  # patience that allows for the repeats
                yield Finding.planned(NAME, given, _MESSAGE, partial(_fix, program, accelerator, given))


def _prepared(program: Program, accelerator: ast.Call) -> list[ast.expr]:
    calls = map(call_of, members_used(program, [accelerator], "prepare", "prepare_scheduler"))
    return [given for call in calls if call for given in call.args]


def _plateaus(program: Program, node: ast.expr) -> list[ast.Call]:
    made = (origin for origin in program.values.origins(node) if isinstance(origin, ast.Call))
    # GreedyLR is no LRScheduler, so `prepare` hands it back as it is.
    return [call for call in made if is_plateau(program, call) and kind_name(program, call) != "GreedyLR"]


def _steps(program: Program, given: ast.expr) -> list[ast.Call]:
    """The calls that give a metric to the wrapper which `prepare` makes of this argument."""
    calls = map(call_of, members_used(program, [given], "step"))
    return [call for call in calls if call and arguments(call)]


def _repeats_steps(program: Program, accelerator: ast.Call) -> bool:
    if argument(accelerator, None, _OPTION) or members_used(program, [accelerator], _OPTION):
        return False
    # With `split_batches` an epoch keeps its length, and each call is one step.
    for call in (
        accelerator,
        *objects_of(program.values, [argument(accelerator, None, "dataloader_config")]),
    ):
        if not isinstance(call, ast.Call) or call.args or has_unpacking(call):
            return False
        split = argument(call, None, "split_batches")
        if split and getattr(program.values.constant(split), "value", True):
            return False
    return True


def _fix(program: Program, accelerator: ast.Call, given: ast.expr) -> Fix:
    steps = _steps(program, given)
    if set(_plateaus(program, given)) != program.values.objects(given):
        raise CannotFix("it may be another kind of scheduler too; prepare only the kinds that count updates")
    for step in steps:
        items = (item for above in ancestors(step) for item in getattr(above, "items", ()))
        if any(last_name(item.context_expr) == "accumulate" for item in items):
            raise CannotFix(
                f"{place(step)} relies on the wrapper to skip steps; step it after each evaluation"
            )
    if _serves_plateaus_only(program, accelerator):
        title = f"Pass `{_OPTION}=False`"
        operations: list[Operation] = [EditArguments(accelerator, (f"{_OPTION}=False",))]
    else:
        title, operations = "Leave it out of `prepare`", _leave_out(program, accelerator, given)
    notes = []
    metrics = (node for step in steps for node in arguments(step))
    if _COLLECTIVES.isdisjoint(map(last_name, backward_slice(program, *metrics))):
        notes.append("Every process has to step it with the same value, or their rates drift apart.")
    is_shown = members_used(program, [accelerator], *_SEVERAL_PROCESSES)
    return Fix(title, operations, Grade.CERTAIN if is_shown else Grade.REVIEW, notes, [Promise.SCHEDULE])


def _serves_plateaus_only(program: Program, accelerator: ast.Call) -> bool:
    flow = flow_from(program, accelerator)
    if flow.escapes or any(map(call_taking, flow.found)):
        return False
    for given in _prepared(program, accelerator):
        others = program.values.objects(given) - set(_plateaus(program, given))
        names = [last_name(node).lower() for node in (given, *others) if isinstance(node, ast.AST)]
        is_scheduler = any(scheduler_kind(program, origin) for origin in others)
        if isinstance(given, ast.Starred) or is_scheduler or (others and any("sched" in n for n in names)):
            return False
    return True


def _leave_out(program: Program, accelerator: ast.Call, given: ast.expr) -> list[Operation]:
    for member in members_used(program, [accelerator], "save_state", "load_state"):
        raise CannotFix(
            f"{place(member)} checkpoints the prepared schedulers; leave this one out of `prepare` and "
            "give it to `register_for_checkpointing`, which older checkpoints will not match"
        )
    require_no_escape(program, accelerator, "the accelerator", "checkpoint the prepared schedulers")
    require_no_escape(program, given, "the scheduler", "rely on its wrapper")
    require_no_use_after_escape(program, accelerator, "the accelerator", "save_state", "load_state")
    require_no_use_after_escape(program, given, "the scheduler's wrapper", "scheduler", "optimizers")
    for member in members_used(program, [given], "scheduler", "optimizers"):
        raise CannotFix(
            f"{place(member)} relies on the wrapper; leave it out of `prepare` and mend that line"
        )
    call, statement = call_taking(given), statement_of(given)
    target = sole_target(statement)
    targets = target.elts if isinstance(target, Sequence) else [target] if target else []
    assert call
    is_plain = parent(call) is statement and len(targets) == len(call.args) and not call.keywords
    own = targets[call.args.index(given)] if is_plain else None
    if target is None or own is None or not same_code(own, given):
        raise CannotFix("`prepare` does not assign it back to its own variable; leave it out by hand")
    if len(targets) == 1:
        return [Delete(statement)]
    rest = ", ".join(code_of(other) for other in targets if other is not own)
    return [Replace(target, rest), EditArguments(call, drop=(given,))]


PASS = Pass(NAME, _subjects, _inspect)
