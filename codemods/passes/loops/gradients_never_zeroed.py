"""An optimizer steps again and again, and nothing zeroes its gradients in between.

Symptom
    No error. The updates grow with each batch, and the loss swings or diverges.

Cause
    `backward()` adds to the gradients that are already there, so each step applies the sum over all batches
    so far. A `zero_grad()` before the loop, or once in each epoch, does not cure that.

Example
    ```diff
     import torch
     optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
     for x, y in loader:
         loss = torch.nn.functional.mse_loss(model(x), y)
    +    optimizer.zero_grad()
         loss.backward()
         optimizer.step()
    ```
    Where gradients accumulate over several batches, the call follows the step instead.

Withheld
    If gradients accumulate and are read again away from the step, or if the step is in a function that
    other loops use too. The fix is graded `review` if the optimizer is known only by its name, if the loop
    steps several, if it hands the model to unknown code, or if it is out of sight, as a framework's is.
    Nothing is reported if any code that the loop may run resets the gradients, or if the optimizer is handed
    to code out of sight. DeepSpeed's engine and Lightning's automatic optimization zero by themselves.
    Gradients that are views of a flat buffer are not reported, and those that are scaled after the step get
    no fix. A `zero_grad()` that is commented out is put back only at `review`.

Reference
    https://pytorch.org/tutorials/recipes/recipes/zeroing_out_gradients.html
"""

import ast
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from codemods.api import Pass
from codemods.findings import CannotFix, Finding, Fix, Grade, Promise, place
from codemods.operations import Insert
from codemods.passes.loops.commented_out import heeding_comments
from codemods.passes.loops.cures import never_zeroes
from codemods.passes.loops.rounds import is_exempt, other_updates, rounds_of
from codemods.passes.loops.zero_placement import Spot, loop_over_optimizers, spot_for_zeroing
from codemods.queries import (
    Loop,
    Program,
    block_of,
    calls_in,
    code_of,
    enclosing_loops,
    enclosing_statements,
    executed,
    file_of,
    in_opposite_branches,
    is_pure,
    known_at,
    last_name,
    operand,
    parent,
    position,
    receiver,
    same_code,
    scope_of,
)
from codemods.training.loops.zeroing import hands_out_model, step_calls, update_at
from codemods.training.roles import Update, holds_only, is_optimizer
from codemods.training.scalers.calls import optimizer_of
from codemods.training.scalers.flat_buffers import flat_buffer_uses

NAME = "gradients-never-zeroed"
_MESSAGE = "Nothing zeroes the gradients between these steps, so each applies those of all earlier batches."


class _Fault(NamedTuple):
    update: Update
    rounds: list[ast.AST]
    """The code that repeats the update and never zeroes."""
    is_shared: bool
    """Other code repeats it too."""


def _inspect(program: Program, step: ast.Call) -> Iterator[Finding]:
    if fault := _fault_at(program, step):
        yield Finding.planned(NAME, step, _MESSAGE, partial(_fix, program, *fault))


def _fault_at(program: Program, step: ast.Call) -> _Fault | None:
    if _has_zeroing_beside(step) or not (update := update_at(program, step)) or is_exempt(program, update):
        return None
    rounds = rounds_of(program, update)
    faulty = [code for repeat, code in rounds if code and never_zeroes(program, update, repeat, code)]
    is_shared = len(faulty) < sum(bool(code or repeat.gaps) for repeat, code in rounds)
    if not faulty or flat_buffer_uses(program, file_of(step)):  # `zero_grad()` would detach the buffer
        return None
    return _Fault(update, faulty, is_shared)


def _has_zeroing_beside(step: ast.Call) -> bool:
    """A quick test that clears most steps: the same loop zeroes what is stepped, in the same spelling."""
    optimizer = optimizer_of(step)
    for outer in enclosing_statements(step):
        if isinstance(outer, Loop):
            break
        beside = (s.value for s in block_of(outer) if isinstance(s, ast.Expr))
        if any((zeroed := receiver(call, "zero_grad")) and same_code(zeroed, optimizer) for call in beside):
            return True
    return False


def _fix(program: Program, update: Update, rounds: list[ast.AST], is_shared: bool) -> Fix:
    if is_shared:
        raise CannotFix("other code calls this step too, and may rely on the gradients that it leaves")
    for inner in filter(None, (update_at(program, node) for node in program.calls.all_run_by(update.call))):
        if inner != update and any("%" in ast.unparse(term.test) for term in known_at(inner.call)):
            raise CannotFix(f"{place(inner.call)} steps only at times; zero the gradients after it")
    for node in (node for code in rounds for node in executed(code) if _decays_a_gradient(node, update)):
        raise CannotFix(f"{place(node)} scales the used gradients, so they may be meant to carry over")
    spots = _spots(program, update)
    if not is_pure(update.optimizer):
        raise CannotFix("the optimizer is not kept in a variable")
    code = f"{operand(update.optimizer)}.zero_grad()"
    if optimizers := loop_over_optimizers(update):
        loop = parent(optimizers)
        assert isinstance(loop, ast.For)
        code = f"for {code_of(loop.target)} in {code_of(optimizers)}:\n\t{code}"
    is_alone = not any(other_updates(program, update, each) for each in rounds)
    is_certain = (
        is_alone
        and not any(program.calls.runs(each, partial(hands_out_model, program)) for each in rounds)
        and all(isinstance(each, Loop) for each in rounds)
        and holds_only(program, update.optimizer, is_optimizer)
    )
    fix = Fix(
        "Zero the gradients for each step",
        [Insert(spot.anchor, spot.where, code) for spot in spots],
        Grade.CERTAIN if is_certain else Grade.REVIEW,
    )
    return heeding_comments(fix, "zero_grad")


def _decays_a_gradient(node: ast.AST, update: Update) -> bool:
    """Whether it multiplies a `.grad` in place below the step."""
    is_product = isinstance(node, ast.AugAssign) and isinstance(node.op, ast.Mult | ast.Div)
    scaled = getattr(node, "target", None) if is_product else receiver(node, "mul_", "div_")
    if scaled is None or scope_of(node) is not scope_of(update.call):
        return False
    return "grad" in map(last_name, ast.walk(scaled)) and position(node) > position(update.call)


def _spots(program: Program, update: Update) -> list[Spot]:
    """One for each faulty step of the optimizer nearby, since one `zero_grad()` would seem to cure all."""
    region = [scope_of(update.call), *enclosing_loops(update.call)][-1]
    steps = [
        other.call
        for other in filter(None, (update_at(program, call) for call in calls_in(region)))
        if same_code(other.optimizer, update.optimizer) and not in_opposite_branches(other.call, update.call)
    ]
    faults = [fault for step in steps if (fault := _fault_at(program, step))]
    spots = {spot_for_zeroing(program, fault.update, code) for fault in faults for code in fault.rounds}
    # Zeroing before one step's pass and after the next step would leave nothing between the two.
    if len(spots) > len(faults) or len({spot.where for spot in spots}) > 1:
        spots = {spot_for_zeroing(program, fault.update, None) for fault in faults}
    return sorted(spots, key=lambda spot: position(spot.anchor))


PASS = Pass(NAME, step_calls, _inspect, promises=(Promise.TRAINING,))
