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
from collections.abc import Iterable, Iterator
from functools import partial

from codemods.api import Pass
from codemods.findings import CannotFix, Finding, Fix, place
from codemods.fixes.names import variable_holding
from codemods.fixes.stepping.adding import SCHEDULER_NAMES
from codemods.fixes.stepping.planning import plan_step
from codemods.fixes.stepping.plateau import plateau_step
from codemods.fixes.stepping.step import Step, schedule_fix
from codemods.fixes.threading import Threader
from codemods.operations import Operation, Replace
from codemods.passes.deepspeed.config_edits import notes_on_editing
from codemods.passes.deepspeed.scheduler_extraction import Extraction, extract_scheduler
from codemods.queries import (
    Part,
    Program,
    arguments,
    attribute_on,
    backward_slice,
    call_of,
    conditions_of,
    contains,
    dotted,
    file_of,
    flow_from,
    is_load,
    is_main_guard,
    is_none,
    last_name,
    parent,
    read_in,
    require_no_escape,
    require_no_use_after_escape,
    scope_of,
    statement_of,
    variables_in,
)
from codemods.training.deepspeed.engines import (
    PLATEAU,
    Engine,
    configured_plateau,
    engine_of,
    initializations,
    is_plain_plateau,
    plateau_made_by,
    plateaus_on_wrapper,
)
from codemods.training.loops.levels import all_nestings
from codemods.training.roles import UseKind, update_by, use_kind

NAME = "deepspeed-steps-plateau"
_MESSAGE = "DeepSpeed steps this ReduceLROnPlateau after every update, without the metric."
_ON_WRAPPER = "ReduceLROnPlateau rejects the optimizer that DeepSpeed returns under ZeRO."
_ERRORS = (r"\b(DeepSpeedZeroOptimizer\w*|B?FP?16_\w*Optimizer) is not an Optimizer",)
_SHARES_VALUES = re.compile(r"all_reduce|all_gather|broadcast|DistributedDataParallel")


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
    """Whether a plateau scheduler, or a factory of one, reaches the engine's `lr_scheduler`."""
    if engine.scheduler is None:
        return False
    origins = program.values.origins(engine.scheduler)
    plateaus = [o for o in origins if is_plain_plateau(program, o) or plateau_made_by(program, o)]
    if program.values.external_name(engine.scheduler) == PLATEAU or len(plateaus) == len(origins) > 0:
        return True
    if not plateaus or _guards_of(engine.call):
        return False
    # Among several kinds, a test on the way to the engine may well hold the plateau scheduler back.
    for node in backward_slice(program, engine.scheduler, opaque=lambda node: node in origins):
        if isinstance(node, ast.IfExp) and not any(inner in plateaus for inner in ast.walk(node)):
            return False
        is_copy = isinstance(node, ast.Name) and isinstance(parent(node), ast.Assign) and is_load(node)
        if is_copy and _guards_of(node):
            return False
    resets = (c for origin in origins if isinstance(origin, ast.Constant) for c in conditions_of(origin))
    return not any(c.holds and "plateau" in ast.unparse(c.test).lower() for c in resets)


def _guards_of(node: ast.AST, *outside: ast.AST) -> list[ast.expr]:
    """The tests of the `if` statements around the node that hold none of `outside`, but for a main guard."""
    tests = (condition.test for condition in conditions_of(node))
    return [
        t for t in tests if not is_main_guard(t) and not any(contains(statement_of(t), o) for o in outside)
    ]


def _names_in(tests: Iterable[ast.expr]) -> set[str]:
    return {last_name(node) for test in tests for node in variables_in(test)}


def _fix(program: Program, engine: Engine) -> Fix:
    extraction, caveats = extract_scheduler(program, engine), _engine_caveats(engine)
    assert engine.target
    require_no_escape(program, engine.target, "the engine", "step it with the metric, or use its scheduler")
    require_no_use_after_escape(program, engine.target, "the engine", "lr_scheduler")
    home = scope_of(engine.call)
    threader = Threader(
        program, {home: extraction.name}, program.values.objects(engine.target), SCHEDULER_NAMES
    )
    schedulers = {*extraction.made, Part(engine.call, 3)}

    def name_at(engine_name: str | None, at: ast.AST) -> str:
        at_hand = None if scope_of(at) is home else variable_holding(program, at, schedulers.issuperset)
        return at_hand if at_hand and at_hand != "_" else threader.name_at(engine_name, at)

    reads = engine.attributes("lr_scheduler")
    edits: list[Operation] = [Replace(read, name_at(dotted(read.value), read)) for read in reads]
    title = "Take the scheduler away from the engine"
    notes: list[str] = []
    if steps := _existing_steps(program, engine, extraction):
        caveats += _step_caveats(engine, steps)
    else:
        step = _plan(program, engine, extraction)
        name = name_at(step.optimizer, step.after)
        given = program.values.origins(engine.scheduler) if engine.scheduler and extraction.made else ()
        edits += step.operations(name, may_be_none=any(map(is_none, given)) or bool(threader.optional))
        title += f", and step it {step.when}"
        caveats += step.review_notes
        text = file_of(step.after).text
        if not _SHARES_VALUES.search(text):
            remarks = caveats if "DistributedSampler" in text else notes
            remarks.append(f"Every process must get the same `{step.metric}`, or their rates drift apart.")
    return schedule_fix(title, [*extraction.operations, *threader.operations, *edits], caveats, notes)


def _engine_caveats(engine: Engine) -> list[str]:
    """What a reviewer should know about the config and the checkpoints."""
    caveats = []
    if engine.config is None:
        caveats.append("The config is out of sight; a `scheduler` block in it would now take effect.")
    elif "scheduler" in engine.config.blocks:
        caveats += ["The config loses its `scheduler` block.", *notes_on_editing(engine.config)]
    if engine.attributes("save_checkpoint", "load_checkpoint"):
        caveats.append("The engine no longer saves the scheduler; put its `state_dict()` in `client_state`.")
    return caveats


def _existing_steps(program: Program, engine: Engine, extraction: Extraction) -> list[ast.expr]:
    """Where the script steps the scheduler already."""
    starts = (engine.scheduler_target, *engine.attributes("lr_scheduler"), *extraction.made)
    flows = [flow_from(program, start) for start in starts if start]
    uses = [use for flow in flows for use in flow.found if use is not engine.scheduler]
    if bare := [use for use in uses if use_kind(program, use) is UseKind.BARE_STEP]:
        raise CannotFix(f"{place(bare[0])} steps it without a metric too; pass the validation metric there")
    steps = [use for use in uses if last_name(attribute_on(use)) == "step"]
    unknown = [use for use in uses if use_kind(program, use) is UseKind.UNKNOWN and not attribute_on(use)]
    if not steps and (lost := [*unknown, *(escape for flow in flows for escape in flow.escapes)]):
        raise CannotFix(f"code out of sight gets it at {place(lost[0])}, and may step it already")
    return steps


def _step_caveats(engine: Engine, steps: list[ast.expr]) -> list[str]:
    """What to check about the script's own steps, one of which every run with the engine has to reach."""
    guards = [_guards_of(step, engine.call) for step in steps]
    if not all(guards):
        return []
    tested = _names_in(test for tests in guards for test in tests)
    if tested & _names_in(_guards_of(engine.call)) or any("deepspeed" in name.lower() for name in tested):
        raise CannotFix(f"runs with DeepSpeed may skip the step at {place(steps[0])}; let them take it")
    return [f"Check that every process reaches the step at {place(steps[0])}."]


def _plan(program: Program, engine: Engine, extraction: Extraction) -> Step:
    """Where to add the scheduler's step."""
    updates = list(filter(None, map(update_by, engine.uses)))
    found = all_nestings(program, updates, engine.call)
    if not found:
        raise CannotFix("no loop around the engine's `step` is in sight")
    if extraction.made:
        step = plan_step(program, extraction.made, updates)
    else:
        step = plateau_step(program, {extraction.mode}, found)
    if _guards_of(engine.call, *(level.statement for nesting in found for level in nesting.levels)):
        if not extraction.made or extraction.name not in read_in(engine.call):
            raise CannotFix(
                "the engine is made under a condition, so the scheduler may not exist at the step"
            )
        step.review_notes.append("Runs without this engine now step the scheduler too.")
    return step


PASS = Pass(NAME, initializations, _inspect, errors=_ERRORS)
