"""Hands each step to the scaler, and places the `update()` that follows it."""

import ast
from collections.abc import Callable, Mapping

from codemods.findings import CannotFix, place
from codemods.fixes.names import quoted
from codemods.operations import Insert, Operation, Replace, Wrap
from codemods.passes.apex.apex_amp.gradients import Gradients
from codemods.passes.apex.apex_amp.idle import check_loss_reaches_weights, may_be_idle
from codemods.queries import (
    Program,
    block_of,
    code_of,
    contains,
    dotted,
    last_name,
    operand,
    runs_after,
    statement_in,
    statement_of,
)

ScalerAt = Callable[[str | None, ast.AST], str]
"""Spells the scaler at a node, given how the optimizer is spelt there."""


def rewrite_steps(
    program: Program, gradients: Gradients, scaler_at: ScalerAt, skippable: Mapping[ast.Call, ast.stmt]
) -> list[Operation]:
    """`skippable` has the steps that may be skipped once unscaled, with the statement to update after."""
    check_loss_reaches_weights(program, gradients)
    operations: list[Operation] = []
    updated = {step: skippable.get(step) or _last_step_of_round(gradients, step) for step in gradients.steps}
    for step, optimizer in gradients.steps.items():
        scaler = scaler_at(dotted(optimizer), step)
        operations.append(Replace(step, f"{scaler}.step({code_of(optimizer)})"))
        together = [other for other in updated if updated[other] is updated[step]]
        # Where each optimizer of a list has its own backward pass, each has its own `update()` too.
        is_alone = together == [step] and not isinstance(updated[step], ast.For)
        if not is_alone and may_be_idle(program, gradients, step, together):
            statement = statement_of(step)
            operations.append(Wrap(statement, statement, f"if {_has_gradients(optimizer)}:"))
        operations.append(Insert(updated[step], "after", f"{scaler}.update()"))
    _check_scale_holds_while_accumulating(program, gradients, updated)
    return operations


def _has_gradients(optimizer: ast.expr) -> str:
    groups, key = f"{operand(optimizer)}.param_groups", quoted("params", optimizer)
    return f"any(p.grad is not None for group in {groups} for p in group[{key}])"


def _last_step_of_round(gradients: Gradients, step: ast.Call) -> ast.stmt:
    """Where several optimizers use one round of gradients, the scale may change only after the last."""
    if loop := gradients.loop_over_optimizers(step):
        if statement_of(step) not in loop.body or gradients.follows_without_backward(step):
            raise CannotFix(
                f"not every optimizer is simply stepped by the loop at {place(loop)}; name them one by one"
            )
        # Each optimizer may have a backward pass of its own.
        return statement_of(step) if any(contains(loop, call) for call in gradients.backwards) else loop
    statement = statement_of(step)
    block = block_of(statement)
    for later in gradients.follows_without_backward(step):
        if not gradients.stepped(later) & gradients.stepped(step):
            sibling = statement_in(block, later)
            if sibling is None or block.index(sibling) < block.index(statement_of(step)):
                raise CannotFix(
                    f"the steps at {place(step)} and {place(later)} share gradients but not a block"
                )
            statement = max(statement, sibling, key=block.index)
    if statement is not statement_of(step) and not isinstance(statement, ast.Expr):
        raise CannotFix(f"the step at {place(step)} shares its gradients with one that runs only sometimes")
    return statement


def _check_scale_holds_while_accumulating(
    program: Program, gradients: Gradients, updated: dict[ast.Call, ast.stmt]
) -> None:
    for backward in gradients.backwards.values():
        own = {updated[step] for step in backward.steps}
        others = {
            step for step, update in updated.items() if update not in own and step not in backward.steps
        }
        others = {
            step
            for step in others
            if not any(gradients.stepped(step) & gradients.stepped(s) for s in backward.steps)
        }

        def ends(node: ast.AST, steps: list[ast.Call] = backward.steps) -> bool:
            return node in steps or last_name(node) == "zero_grad"

        if others and (found := runs_after(program, backward.call, wanted=others.__contains__, until=ends)):
            raise CannotFix(
                f"gradients from {place(backward.call)} are still accumulating when the step at "
                f"{place(found[0].node)} may change the scale"
            )
