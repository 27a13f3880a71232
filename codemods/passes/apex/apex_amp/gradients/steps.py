"""Hands each step to the scaler, and places the `update()` that follows it."""

import ast
from collections.abc import Iterator, Mapping

from codemods.findings import CannotFix, place
from codemods.fixes.names import OutOfReach
from codemods.fixes.threading import Threader
from codemods.operations import Delete, Insert, Replace, Wrap
from codemods.passes.apex.apex_amp.backwards import Backward, for_each_parameter
from codemods.passes.apex.apex_amp.draft import Draft
from codemods.passes.apex.apex_amp.gradients.flow import Gradients, call_chain
from codemods.passes.apex.apex_amp.gradients.idle import may_all_be_idle, may_be_idle, may_give_no_gradients
from codemods.queries import (
    Program,
    arguments,
    assigned_in,
    block_of,
    calls_in,
    code_of,
    conditions_of,
    contains,
    dotted,
    enclosing_loops,
    executed,
    file_of,
    flow_from,
    innermost_loop,
    operand,
    parent,
    position,
    read_in,
    scope_of,
    statement_in,
    statement_of,
)
from codemods.training.roles import is_backward, update_by, updates_of
from codemods.training.scalers.calls import is_zeroing
from codemods.training.scalers.timeline import Events, statements_from


def check_steps(gradients: Gradients) -> None:
    """Raises CannotFix unless `scaler.step` can replace every step of the optimizers. Fills in `unfed`."""
    program = gradients.program
    for step in gradients.steps:
        if obstacle := _obstacle(gradients, step):
            raise CannotFix(f"the step at {place(step)} {obstacle}")
        gradients.unfed.update(_unfed_after(gradients, step))
        feeding = [backward for backward in gradients.backwards.values() if step in backward.steps]
        if any(may_give_no_gradients(program, backward) for backward in feeding) or all(
            scope_of(b.call) is scope_of(step) and position(b.call) > position(step) for b in feeding
        ):
            gradients.unfed.add(step)
        is_only_step = all(b.steps == [step] for b in feeding) and not gradients.loop_over_optimizers(step)
        if is_only_step and may_all_be_idle(gradients, [step]):
            gradients.unfed.add(step)
    made = (origin for origin in gradients.optimizers if isinstance(origin, ast.AST))
    escapes = {escape for node in made for escape in flow_from(program, node).escapes}
    unsure = (update_by(read) for read in sorted(escapes, key=position) if isinstance(read, ast.Attribute))
    for update in (*updates_of(program, gradients.optimizers), *filter(None, unsure)):
        call = update.call
        outer = [step for step in gradients.steps if step is not call and _is_inner(gradients, call, step)]
        if call in gradients.steps and outer:
            raise CannotFix(f"the step at {place(call)} runs both by itself and inside {place(outer[0])}")
        is_served = call in gradients.steps or outer or gradients.is_tpu_step(call)
        if not is_served and not _needs_no_scaler(gradients, call):
            raise CannotFix(f"it cannot be told which gradients the step at {place(call)} uses")


def _is_inner(gradients: Gradients, call: ast.Call, step: ast.Call) -> bool:
    """Whether the call is how a wrapper that amp manages, and `step` steps, steps what it wraps."""
    program = gradients.program
    is_managed = program.values.objects(gradients.steps[step]) <= gradients.optimizers
    return is_managed and program.calls.reaches(step, call)


def _unfed_after(gradients: Gradients, step: ast.Call) -> Iterator[ast.Call]:
    """The steps of the same optimizer that may come next with no backward pass in between."""
    owned, following = gradients.stepped(step), gradients.steps_without_backward(step)
    for later in gradients.steps:
        if later in following and gradients.stepped(later) & owned and not _flushes_a_remainder(later, step):
            if gradients.may_find_them_stepped(step, later):
                raise CannotFix(
                    f"the step at {place(later)} may use the gradients of the step before, which GradScaler "
                    "would unscale twice; clear them in between"
                )
            yield later


def _may_be_closure(program: Program, step: ast.Call, given: ast.expr) -> bool:
    if isinstance(given, ast.Starred) or isinstance(keyword := parent(given), ast.keyword):
        return isinstance(given, ast.Starred) or getattr(keyword, "arg", None) in (None, "closure")
    taking = [link.parameter_for(given) for link in program.calls.links(step)]
    is_other = program.calls.is_seen_into(step) and all(p and p.arg != "closure" for p in taking)
    return not is_other and not isinstance(given, ast.Constant)


def _obstacle(gradients: Gradients, step: ast.Call) -> str | None:
    if any(_may_be_closure(gradients.program, step, given) for given in arguments(step)):
        return "may take a closure, which GradScaler refuses"
    if not isinstance(parent(step), ast.Expr | ast.Assign):
        return "is part of a larger expression; give it a line of its own"
    if any(contains(block, step) for block in gradients.blocks):
        return "is inside the `scale_loss` block; move it below"
    return None


def _flushes_a_remainder(step: ast.AST, earlier: ast.Call) -> bool:
    """Whether the step stands under a test of the count of batches, which the earlier step does not share."""
    counters = {name for loop in enclosing_loops(earlier) for name in assigned_in(loop)}
    tests = [c.test for c in conditions_of(step) if c not in conditions_of(earlier)]
    has_modulo = any(isinstance(node, ast.Mod) for test in tests for node in ast.walk(test))
    is_elsewhere = bool(tests) and scope_of(step) is not scope_of(earlier)
    return has_modulo or is_elsewhere or any(read_in(test) & counters for test in tests)


def _needs_no_scaler(gradients: Gradients, step: ast.Call) -> bool:
    """Whether it is a dummy step ahead of training, or has a plain backward pass of its own."""
    scope, scaled = scope_of(step), gradients.backwards
    ends: Events = [is_backward, *scaled]
    # It follows the step of a twin, which has the same origin and was taken for it.
    if any(
        innermost_loop(other) is innermost_loop(step) and gradients.nodes_after(other, [step], until=ends)
        for other in gradients.steps
    ):
        return False
    later = gradients.visits_after(step, scaled, until=scaled)
    has_own = any(is_backward(call) and call not in scaled for call in calls_in(scope))
    return has_own or any(scope_of(call_chain(visit)[0]) is scope for visit in later)


def rewrite_steps(
    draft: Draft, gradients: Gradients, threader: Threader, skippable: Mapping[ast.Call, ast.stmt]
) -> None:
    """Turns each step into `scaler.step(optimizer)`, and adds `scaler.update()` after each round of them.

    `skippable` has the steps that may be skipped once unscaled, with the statement to update after.
    """
    updated = {step: skippable.get(step) or _last_step_of_round(gradients, step) for step in gradients.steps}
    for step in updated:  # one that runs only sometimes shares the `update()` after its `if`
        around = (s for s in updated.values() if isinstance(s, ast.If) and contains(s, step))
        updated[step] = min(around, key=position, default=updated[step])
    for step, optimizer in gradients.steps.items():
        scaler = threader.name_at(dotted(optimizer), step)
        code = f"{scaler}.step({', '.join(map(code_of, (optimizer, *step.args, *step.keywords)))})"
        together = [other for other in updated if updated[other] is updated[step]]
        if any(
            scope_of(other) is scope_of(step)
            and threader.name_at(dotted(gradients.steps[other]), other) != scaler
            for other in together
        ):
            raise OutOfReach(f"the optimizers around {place(step)} need one scaler; set them up together")
        # Where each optimizer of a list has its own backward pass, each has its own `update()` too.
        is_alone = together == [step] and not isinstance(updated[step], ast.For)
        statement, guard = statement_of(step), if_gradients(operand(optimizer), step)
        if step in gradients.unfed:
            if not is_alone or step in skippable or not isinstance(statement, ast.Expr):
                raise CannotFix(
                    f"the step at {place(step)} may run with no gradients, where GradScaler raises; "
                    "skip it then"
                )
            comment = file_of(step).comments.get(statement.end_lineno or 0)
            lines = (guard, f"{code}  {comment}" if comment else code, f"{scaler}.update()")
            # A `step` of the project's own may do more than update, such as count for a warm-up.
            otherwise = f"\nelse:\n\t{code_of(step)}" if gradients.program.calls.links(step) else ""
            draft.add(Insert(statement, "before", "\n\t".join(lines) + otherwise), Delete(statement))
            continue
        draft.add(Replace(step, code))
        if not is_alone and may_be_idle(gradients, step, together):
            draft.add(Wrap(statement, statement, guard))
        update = f"{scaler}.update()"
        if not is_alone and may_all_be_idle(gradients, together):
            update = f"{_if_any_stepped(gradients, together, updated[step])}\n\t{update}"
        draft.add(Insert(updated[step], "after", update))
    for backward in gradients.backwards.values():
        _check_scale_holds_while_accumulating(gradients, backward, updated)


def if_gradients(optimizer: str, at: ast.AST) -> str:
    """The header of a block that runs if the optimizer has any gradient."""
    return f"if any(p.grad is not None {for_each_parameter(optimizer, at)}):"


def _if_any_stepped(gradients: Gradients, together: list[ast.Call], last: ast.stmt) -> str:
    """The header of a block below `last` that runs if any of the steps has. Else `update()` raises."""
    first = min(together, key=position)
    between = [last] if isinstance(last, ast.For) else statements_from(first, last)
    is_unscaled = any(b.reads for b in gradients.backwards.values() if first in b.steps)
    if is_unscaled or not between or any(gradients.program.calls.runs(code, is_zeroing) for code in between):
        raise CannotFix(
            f"all optimizers at {place(first)} may be without gradients, where GradScaler raises; "
            "skip such a round"
        )
    optimizers = ", ".join(code_of(gradients.steps[step]) for step in together)
    if isinstance(last, ast.For):
        name, each = operand(gradients.steps[first]), f"for {code_of(last.target)} in {code_of(last.iter)}"
    else:
        name, each = "opt", f"for opt in ({optimizers})"
    return f"if any(p.grad is not None {each} {for_each_parameter(name, last)}):"


def _last_step_of_round(gradients: Gradients, step: ast.Call) -> ast.stmt:
    """The statement after which to update the scale: the last that steps on the same round of gradients."""
    last = own = statement_of(step)
    following = gradients.steps_without_backward(step)
    if loop := gradients.loop_over_optimizers(step):
        if own not in loop.body or following:
            raise CannotFix(
                f"not every optimizer is simply stepped by the loop at {place(loop)}; name them one by one"
            )
        # Each optimizer may have a backward pass of its own.
        return own if any(contains(loop, call) for call in gradients.backwards) else loop
    block = block_of(own)
    for later in following:
        if not gradients.stepped(later) & gradients.stepped(step):
            sibling = statement_in(block[block.index(own) :], later)
            if sibling is None:
                raise CannotFix(
                    f"the steps at {place(step)} and {place(later)} share gradients but not a block"
                )
            last = max(last, sibling, key=block.index)
    if last is not own and not isinstance(last, ast.Expr) and not _is_optional_step(gradients, step, last):
        raise CannotFix(f"the step at {place(step)} shares its gradients with one that runs only sometimes")
    return last


def _is_optional_step(gradients: Gradients, first: ast.Call, statement: ast.stmt) -> bool:
    """Whether it is an `if` around later steps, whose gradients are cleared when they do not run."""
    if not isinstance(statement, ast.If) or any(contains(statement, call) for call in gradients.backwards):
        return False
    between = statements_from(first, statement)
    jumps = any(isinstance(n, ast.Return | ast.Continue | ast.Break) for s in between for n in executed(s))
    optional = (gradients.stepped(step) for step in gradients.steps if contains(statement, step))
    return not jumps and not any(
        gradients.nodes_after(
            first, gradients.backwards, until=[gradients.step_of(o), gradients.zeroing_of(o)], again=True
        )
        for o in optional
    )


def _check_scale_holds_while_accumulating(
    gradients: Gradients, backward: Backward, updated: dict[ast.Call, ast.stmt]
) -> None:
    """Raises CannotFix if another optimizer's `update()` can come between the backward pass and its step."""
    others = {
        step
        for step in updated
        if not any(
            updated[step] is updated[own] or gradients.stepped(step) & gradients.stepped(own)
            for own in backward.steps
        )
    }
    if others and (
        found := gradients.nodes_after(backward.call, others, until=[*backward.steps, is_zeroing])
    ):
        raise CannotFix(
            f"gradients from {place(backward.call)} are still accumulating when the step at "
            f"{place(found[0])} may change the scale"
        )
