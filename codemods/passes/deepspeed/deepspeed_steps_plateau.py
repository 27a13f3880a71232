"""A DeepSpeed engine is given a ReduceLROnPlateau, and steps it after every update.

Symptom
    The learning rate collapses within a few batches, whatever the validation loss does. If the config
    names the scheduler, ZeRO raises `TypeError: DeepSpeedZeroOptimizer is not an Optimizer`.

Cause
    The engine steps its scheduler after each update. When that fails for want of a metric, it passes the
    batch size, which never improves. The script has to keep a plateau scheduler and step it itself.
    Under ZeRO it belongs on `engine.basic_optimizer`, not on the wrapper that `initialize` returns.

Example
    ```diff
     import deepspeed
     import torch

     optimizer = torch.optim.Adam(model.parameters())
     scheduler = torch.optim.lr_scheduler.ReduceLROnPlateau(optimizer)
    -engine, _, _, scheduler = deepspeed.initialize(args, model, optimizer, lr_scheduler=scheduler)
    +engine, _, _, _ = deepspeed.initialize(args, model, optimizer)
     for epoch in range(10):
         for batch in loader:
             engine.backward(engine(batch))
             engine.step()
         val_loss = evaluate(model)
    +    scheduler.step(val_loss)
    ```

Withheld
    If no single validation value fits, if only one process computes it, or if other code shares a config
    that has to change. The fix is graded `review` if the config is out of sight or has to change, and if the
    engine's checkpoints held the scheduler. It is also withheld if the engine goes where a use of its
    `lr_scheduler` would not be seen.

Reference
    https://deepspeed.readthedocs.io/en/latest/schedulers.html
"""

import ast
import re
from collections.abc import Iterator
from functools import partial

from codemods.api import Pass
from codemods.findings import CannotFix, Finding, Fix, Grade, Promise, place
from codemods.fixes.names import variable_holding
from codemods.fixes.stepping import Step, plan_step
from codemods.fixes.stepping.plateau import plateau_step
from codemods.fixes.threading import Carrier
from codemods.operations import Operation, Replace
from codemods.passes.deepspeed.config_edits import notes_on_editing
from codemods.passes.deepspeed.scheduler_extraction import SCHEDULER_NAMES, Handover, take_back
from codemods.queries import (
    Part,
    Program,
    arguments,
    attribute_on,
    call_of,
    conditions_of,
    contains,
    dotted,
    file_of,
    flow_from,
    ingredients,
    is_load,
    is_main_guard,
    is_none,
    last_name,
    parent,
    read_in,
    require_no_stray_member,
    require_not_handed_out,
    scope_of,
    variables_in,
)
from codemods.training.deepspeed.engines import (
    PLATEAU,
    Engine,
    configured_plateau,
    engine_of,
    initializations,
    is_plateau,
    plateau_made_by,
    plateaus_on_wrapper,
)
from codemods.training.loops.levels import nestings
from codemods.training.roles import Treatment, treatment, update_by

NAME = "deepspeed-steps-plateau"
_MESSAGE = "DeepSpeed steps this ReduceLROnPlateau after every update, without the metric."
_ON_WRAPPER = "ReduceLROnPlateau rejects the optimizer that DeepSpeed returns under ZeRO."
_ERRORS = (r"\b(DeepSpeedZeroOptimizer\w*|B?FP?16_\w*Optimizer) is not an Optimizer",)
_SHARES_VALUES = re.compile(r"all_reduce|all_gather|broadcast")


def _inspect(program: Program, call: ast.Call) -> Iterator[Finding]:
    engine = engine_of(program, call)
    for wrapper in plateaus_on_wrapper(program, engine):
        yield Finding.planned(NAME, wrapper, _ON_WRAPPER, partial(_unwrap, program, engine, wrapper))
    if not configured_plateau(program, engine) and not _is_given_plateau(program, engine):
        return
    # `engine.step(lr_kwargs=...)` supplies the metric, and `engine.lr_scheduler = None` takes the scheduler.
    steps = filter(None, map(call_of, engine.attributes("step")))
    if not any(map(arguments, steps)) and all(map(is_load, engine.attributes("lr_scheduler"))):
        yield Finding.planned(NAME, engine.scheduler or call, _MESSAGE, lambda: _fix(program, engine))


def _unwrap(program: Program, engine: Engine, wrapper: ast.expr) -> Fix:
    name = variable_holding(program, wrapper, lambda held: held == {Part(engine.call, 0)})
    if name is None:
        raise CannotFix("the engine is not at hand here; give the scheduler its `basic_optimizer`")
    return Fix("Schedule the optimizer inside the wrapper", [Replace(wrapper, f"{name}.basic_optimizer")])


def _is_given_plateau(program: Program, engine: Engine) -> bool:
    if engine.scheduler is None:
        return False
    origins = program.values.origins(engine.scheduler)
    plateaus = [o for o in origins if is_plateau(program, o) or plateau_made_by(program, o)]
    if program.values.external_name(engine.scheduler) == PLATEAU or len(plateaus) == len(origins) > 0:
        return True
    # Among several kinds, a test on the way to the engine may well hold the plateau scheduler back.
    route = ingredients(program, engine.scheduler, opaque=lambda node: node in origins)
    choices = [node for node in route if isinstance(node, ast.IfExp)]
    copies = [
        n for n in route if isinstance(n, ast.Name) and isinstance(parent(n), ast.Assign) and is_load(n)
    ]
    is_sorted = any(not any(isinstance(o, ast.AST) and contains(c, o) for o in plateaus) for c in choices)
    resets = (o for o in origins if isinstance(o, ast.Constant) and conditions_of(o))
    is_reset = any(
        "plateau" in ast.unparse(c.test).lower() and c.holds for o in resets for c in conditions_of(o)
    )
    return bool(plateaus) and not (
        is_sorted or is_reset or _branches(engine.call) or any(map(_branches, copies))
    )


def _branches(node: ast.AST) -> list[ast.expr]:
    return [c.test for c in conditions_of(node) if not is_main_guard(c.test)]


def _fix(program: Program, engine: Engine) -> Fix:
    handover, doubts = take_back(program, engine), _doubts(engine)
    assert engine.target
    require_not_handed_out(
        program, engine.target, "the engine", "step it with the metric, or use its scheduler"
    )
    require_no_stray_member(program, engine.target, "the engine", "lr_scheduler")
    home = scope_of(engine.call)
    carrier = Carrier(program, {home: handover.name}, program.values.objects(engine.target), SCHEDULER_NAMES)
    schedulers = {*handover.made, Part(engine.call, 3)}

    def name_at(engine_name: str | None, at: ast.AST) -> str:
        at_hand = None if scope_of(at) is home else variable_holding(program, at, schedulers.issuperset)
        return at_hand if at_hand and at_hand != "_" else carrier.name_at(engine_name, at)

    reads = engine.attributes("lr_scheduler")
    edits: list[Operation] = [Replace(read, name_at(dotted(read.value), read)) for read in reads]
    title, notes = "Take the scheduler away from the engine", []
    if steps := _own_steps(program, engine, handover):
        doubts += _doubts_on_steps(engine, steps)
    else:
        step = _plan(program, engine, handover)
        name = name_at(step.optimizer, step.after)
        given = program.values.origins(engine.scheduler) if engine.scheduler and not handover.is_new else ()
        edits += step.operations(name, may_be_none=any(map(is_none, given)) or bool(carrier.optional))
        title += f", and step it {step.when}"
        doubts += step.doubts
        text = file_of(step.after).text
        if not _SHARES_VALUES.search(text) and "DistributedDataParallel" not in text:
            notes.append(f"Every process must get the same `{step.metric}`, or their rates drift apart.")
            doubts += [notes.pop()] if "DistributedSampler" in text else []
    operations = [*handover.operations, *carrier.operations, *edits]
    return Fix(
        title, operations, Grade.REVIEW if doubts else Grade.CERTAIN, doubts + notes, [Promise.SCHEDULE]
    )


def _doubts(engine: Engine) -> list[str]:
    doubts = []
    if engine.config is None:
        doubts.append("The config is out of sight; a `scheduler` block in it would now take effect.")
    elif "scheduler" in engine.config.entries:
        doubts += ["The config loses its `scheduler` block.", *notes_on_editing(engine.config)]
    if engine.attributes("save_checkpoint", "load_checkpoint"):
        doubts.append("The engine no longer saves the scheduler; put its `state_dict()` in `client_state`.")
    return doubts


def _own_steps(program: Program, engine: Engine, handover: Handover) -> list[ast.expr]:
    """Where the script steps the scheduler already."""
    made = handover.made
    starts = (engine.scheduler_target, *engine.attributes("lr_scheduler"), *made)
    flows = [flow_from(program, start) for start in starts if start]
    uses = [use for flow in flows for use in flow.found if use is not engine.scheduler]
    if bare := [use for use in uses if treatment(program, use) is Treatment.BARE_STEP]:
        raise CannotFix(f"{place(bare[0])} steps it without a metric too; pass the validation metric there")
    steps = [use for use in uses if last_name(attribute_on(use)) == "step"]
    unknown = [use for use in uses if treatment(program, use) is Treatment.UNKNOWN and not attribute_on(use)]
    if not steps and (lost := [*unknown, *(escape for flow in flows for escape in flow.escapes)]):
        raise CannotFix(f"code out of sight gets it at {place(lost[0])}, and may step it already")
    return steps


def _doubts_on_steps(engine: Engine, steps: list[ast.expr]) -> list[str]:
    """The script's own steps are the only ones now, so every run with the engine has to reach one."""
    switches = {last_name(node) for test in _branches(engine.call) for node in variables_in(test)}
    guards = [[t for t in _branches(step) if not contains(parent(t) or t, engine.call)] for step in steps]
    if not all(guards):
        return []
    tested = {last_name(node) for tests in guards for test in tests for node in variables_in(test)}
    if tested & switches or any("deepspeed" in name.lower() for name in tested):
        raise CannotFix(f"runs with DeepSpeed may skip the step at {place(steps[0])}; let them take it")
    return [f"Check that every process reaches the step at {place(steps[0])}."]


def _plan(program: Program, engine: Engine, handover: Handover) -> Step:
    updates = list(filter(None, map(update_by, engine.uses)))
    found = [nesting for update in updates for nesting in nestings(program, update, engine.call)]
    if not found:
        raise CannotFix("no loop around the engine's `step` is in sight")
    if handover.is_new:
        step = plateau_step(program, handover.modes, found)
    else:
        step = plan_step(program, handover.made, updates)
    around = {level.statement for nesting in found for level in nesting.levels}
    if any(not any(contains(parent(t) or t, inner) for inner in around) for t in _branches(engine.call)):
        if handover.is_new or handover.name not in read_in(engine.call):
            raise CannotFix(
                "the engine is made under a condition, so the scheduler may not exist at the step"
            )
        step.doubts.append("Runs without this engine now step the scheduler too.")
    return step


PASS = Pass(NAME, initializations, _inspect, errors=_ERRORS)
