"""Validation puts the model in eval mode, and training goes on without `model.train()`.

Symptom
    No error. After the first validation the training loss drops at once, and the model overfits or stalls.

Cause
    `eval()` lasts until `train()` is called. From then on dropout is off, and batch norm uses its running
    statistics and no longer updates them.

Example
    ```diff
     import torch
     from torch import nn

     model = nn.Sequential(nn.Linear(8, 8), nn.Dropout(), nn.Linear(8, 1))
     optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
     for epoch in range(10):
    +    model.train()
         for x, y in loader:
             optimizer.zero_grad()
             nn.functional.mse_loss(model(x), y).backward()
             optimizer.step()
         model.eval()
         with torch.no_grad():
             print(nn.functional.mse_loss(model(held_out), labels))
    ```
    Where validation interrupts the batch loop, the call follows the validation.

Withheld
    If a part of the model is put in eval mode by itself, since `train()` would thaw it, or if the training
    code may also serve for validation. The fix is graded `review` unless the model is seen to have dropout,
    batch norm or a test of `self.training`, and the optimizer is traced. Nothing is reported for a model
    that is seen to have none of these, that the loop does not update, or that is in eval mode from the
    start, as one from `from_pretrained` is; nor if the validation ends the loop, or if anything in the
    loop may call `train()` on the model, as Lightning's `fit` may. A `train()` that is commented out
    is put back only at `review`.

Reference
    https://pytorch.org/docs/stable/notes/autograd.html#evaluation-mode-nn-module-eval
"""

import ast
import re
from collections.abc import Iterator
from functools import cache, partial

from codemods.api import Pass
from codemods.findings import CannotFix, Finding, Fix, Grade, Promise, place
from codemods.passes.loops.commented_out import heeding_comments
from codemods.passes.loops.train_placement import restoring, route_to
from codemods.queries import (
    Comprehension,
    Hook,
    Loop,
    Program,
    ancestors,
    arguments,
    assigned_in,
    block_of,
    cached,
    calls_in,
    class_of_self,
    computes_a_result,
    conditions_of,
    contains,
    dotted,
    enclosing_statements,
    hooks_leading_to,
    hooks_run_by,
    is_load,
    is_unresolved,
    last_name,
    method_calls,
    never_both_run,
    nodes_after,
    position,
    read_in,
    receiver,
    receiver_of,
    root_of,
    same_code,
    scope_of,
    statement_of,
    statements_after,
    variables_in,
)
from codemods.training.autograd.modes import no_grad_around
from codemods.training.loops.levels import header_of
from codemods.training.loops.repeats import Repeat, is_switched_off, repeats_of
from codemods.training.loops.zeroing import is_backward_pass, is_of_other_framework, update_at
from codemods.training.models.eval_mode import (
    Model,
    eval_calls,
    evaluated_by,
    freezing_of,
    handed_on,
    heeds_mode,
    holds_model,
    may_restore,
)
from codemods.training.models.usage import model_expressions
from codemods.training.roles import Update, holds_only, is_optimizer, objects_of

NAME = "train-mode-not-restored"
_MESSAGE = "Training goes on in eval mode after this, since nothing in the loop calls `train()`."
_LOADERS = ("from_pretrained", "load", "load_model")
"""They give a model in eval mode, or may."""
_LAST_ROUND = re.compile(r"len\(|== [A-Za-z_1-9]|>= .* - 1$|(?i:last|final|(?<![a-z])end(?![a-z]))")


def _inspect(program: Program, call: ast.Call) -> Iterator[Finding]:
    subject = evaluated_by(call)
    if not subject or is_of_other_framework(call):
        return
    for repeat in repeats_of(program, call, partial(_goes_on_training, program)):
        if not repeat.loop or any(_is_plain_restore(node, subject) for node in calls_in(repeat.loop)):
            continue
        model, loop = _model_on_route(program, subject, repeat), repeat.loop
        if any(may_restore(program, node, model) for node in _run_in(program, loop)):
            continue
        if (
            (updates := _updates_of(program, model, loop))
            and not all(
                never_both_run(program, repeat.sites[-1], route_to(program, u, loop)[-1]) for u in updates
            )
            and _is_for_validation(program, model, repeat)
            and not _changes_model(program, model, loop)
            and heeds_mode(program, model) is not False
            and not _starts_in_eval_mode(program, model, repeat, loop, updates[0])
            and not _may_be_restored_unseen(program, model, loop)
        ):
            yield Finding.planned(NAME, call, _MESSAGE, partial(_fix, program, model, repeat, loop, updates))
            return


def _goes_on_training(program: Program, loop: Loop, sites: tuple[ast.AST, ...]) -> bool:
    """Whether the loop makes updates, and may have another round after these sites."""
    around = [s for s in enclosing_statements(sites[-1]) if s is not loop and contains(loop, s)]
    if any(_ends_loop(loop, block_of(s)) for s in around):
        return False
    tests = [ast.unparse(term.test) for term in conditions_of(sites[-1], loop)]
    exits = {ast.unparse(s.test) for s in loop.body if isinstance(s, ast.If) and _ends_loop(loop, s.body)}
    if any(test in exits or ("%" not in test and _LAST_ROUND.search(test)) for test in tests):
        return False
    return program.calls.runs(loop, partial(update_at, program)) and not is_switched_off(program, sites)


def _ends_loop(loop: Loop, block: list[ast.stmt]) -> bool:
    """Whether the block leaves the loop, or sets the flag that a `while` tests."""
    last = block[-1]
    if (
        isinstance(last, ast.Break | ast.Return | ast.Raise)
        or last_name(getattr(last, "value", None)) == "exit"
    ):
        return True
    flags = (assigned_in(s) for s in block if isinstance(s, ast.Assign) and isinstance(s.value, ast.Constant))
    return isinstance(loop, ast.While) and any(read_in(loop.test) & names for names in flags)


def _is_plain_restore(call: ast.Call, subject: ast.expr) -> bool:
    """A quick test that clears most loops."""
    trained = receiver(call, "train")
    return bool(trained and not arguments(call) and same_code(trained, subject))


def _model_on_route(program: Program, subject: ast.expr, repeat: Repeat) -> Model:
    """A helper may evaluate several models, of which these calls pass one."""
    model = program.instances.objects(subject)
    for site in repeat.sites[1:]:
        assert isinstance(site, ast.Call)
        model = model & objects_of(program.instances, arguments(site)) or model
    return model


def _run_in(program: Program, loop: Loop) -> Iterator[ast.AST]:
    """What a round may run, with the decorators of its functions and the functions that they define."""
    sources = program.values.nodes(header_of(loop))  # a generator runs in each round
    functions = [f for code in (loop, *sources) for f in program.calls.functions_run_by(code)]
    decorators = (getattr(d, "func", d) for function in functions for d in function.decorator_list)
    for code in (loop, *functions, *(made for d in decorators for made in program.values.nodes(d))):
        if getattr(code, "name", "") != "train" or not any(last_name(c) == "super" for c in calls_in(code)):
            yield from _all_inside(code)


@cached
def _all_inside(code: ast.AST) -> list[ast.AST]:
    return list(ast.walk(code))


def _updates_of(program: Program, model: Model, loop: Loop) -> list[Update]:
    """The loop's updates of this model. An optimizer of unknown making may be that of any model."""
    found = []
    for update in filter(None, (update_at(program, node) for node in program.calls.all_run_by(loop))):
        makers = [made for made in program.values.nodes(update.optimizer) if isinstance(made, ast.Call)]
        given = [node for made in makers for node in variables_in(made)]
        owners = [owner for made in makers for owner in model_expressions(program, made)]
        if not makers or any(holds_model(program, node, model) for node in owners or given):
            found.append(update)
    return found


def _is_for_validation(program: Program, model: Model, repeat: Repeat) -> bool:
    """Whether the model is run after the `eval()`, in the same block and ahead of any training."""

    def trains(code: ast.AST) -> bool:
        return program.calls.runs(code, lambda node: is_backward_pass(node) or update_at(program, node))

    # A validation function may switch several models, and run only one.
    call, helper = repeat.sites[0], scope_of(repeat.sites[0])
    later = [node for statement in statements_after(statement_of(call)) for node in calls_in(statement)]
    others = [other for other in calls_in(helper) if other is not call and evaluated_by(other)]
    run = (node for other in others for node in later if same_code(node.func, receiver_of(other)))
    if any(no_grad_around(program, node) for node in run) and not trains(helper):
        return True
    for site in repeat.sites:
        for statement in statements_after(statement_of(site)):
            if trains(statement):
                return False
            if program.calls.runs(statement, partial(_is_prediction, program, model)):
                return True
    return False


def _is_prediction(program: Program, model: Model, node: ast.AST) -> bool:
    """Whether the node calls the model, or one of its parts or methods, with some input."""
    subject = handed_on(program, node, model)
    return bool(subject and isinstance(node, ast.Call) and arguments(node) and contains(node.func, subject))


def _changes_model(program: Program, model: Model, loop: Loop) -> bool:
    """Whether a round may have another model than the round before."""
    if any(isinstance(origin, ast.Call) and program.calls.reaches(loop, origin) for origin in model):
        return True
    makers = (origin for origin in model if isinstance(origin, ast.Call))
    if any(isinstance(above, Comprehension) for made in makers for above in ancestors(made)):
        return True  # one call makes several
    for node in program.calls.all_run_by(loop):
        is_picked = isinstance(node, ast.Subscript) and not isinstance(node.slice, ast.Constant)
        is_each = isinstance(node, ast.Name) and not is_load(node) and isinstance(statement_of(node), ast.For)
        if (is_picked or is_each) and holds_model(program, node, model):
            return True
    return False


def _starts_in_eval_mode(program: Program, model: Model, repeat: Repeat, loop: Loop, update: Update) -> bool:
    """Whether even the first update may be made in eval mode, other than after an early validation."""
    routes = (repeat.sites, route_to(program, update, loop))
    evaluation, training = ([position(site) for site in route[::-1]] for route in routes)
    if evaluation < training and not any(conditions_of(site, loop) for site in repeat.sites):
        return True
    restores = [c for c in method_calls(program, "train") if holds_model(program, receiver_of(c), model)]
    makers = (root if isinstance(root := root_of(origin), ast.Call) else None for origin in model)
    if all(last_name(made) in _LOADERS for made in makers) and all(map(evaluated_by, restores)):
        return True
    for other in eval_calls(program):
        if other is repeat.sites[0] or not holds_model(program, receiver_of(other), model):
            continue
        if program.calls.reaches(loop, other):
            if not _is_for_validation(program, model, Repeat((other,), None)):
                return True
        elif _may_last_until(program, other, loop, restores):
            return True
    return False


def _may_last_until(program: Program, call: ast.Call, loop: Loop, restores: list[ast.Call]) -> bool:
    try:
        return bool(nodes_after(program, call, wanted=lambda n: n is loop, until=restores.__contains__))
    except CannotFix:
        return True


def _may_be_restored_unseen(program: Program, model: Model, loop: Loop) -> bool:
    """Whether unknown code gets the model or its holder, or a hook may call `train()`."""

    @cache
    def hooks() -> list[Hook]:
        calls = (c for c in method_calls(program, "train") if may_restore(program, c.func, model))
        return hooks_leading_to(program, (c for c in calls if not program.calls.reaches(scope_of(c), loop)))

    for call in program.calls.all_run_by(loop):
        if not isinstance(call, ast.Call) or holds_model(program, call.func, model):
            continue
        if any(hooks_run_by(program, call, hooks, by_signature=not computes_a_result(call))):
            return True
        given = [node for node in arguments(call) if dotted(node)]
        is_given = any(class_of_self(node) or holds_model(program, node, model) for node in given)
        is_fitted = last_name(call) == "fit" and not program.calls.is_seen_into(call)  # as by Lightning
        if is_given and (is_fitted or is_unresolved(program, call)):
            return True
    return False


def _fix(program: Program, model: Model, repeat: Repeat, loop: Loop, updates: list[Update]) -> Fix:
    if frozen := freezing_of(program, model):
        raise CannotFix(f"{place(frozen)} puts a part in eval mode, which `train()` would undo")
    insertion = restoring(program, model, repeat.sites, loop, updates)
    is_shown = heeds_mode(program, model) and holds_only(program, updates[0].optimizer, is_optimizer)
    fix = Fix("Go back to training mode", [insertion], Grade.CERTAIN if is_shown else Grade.REVIEW)
    return heeding_comments(fix, "train")


PASS = Pass(NAME, eval_calls, _inspect, promises=(Promise.TRAINING,))
