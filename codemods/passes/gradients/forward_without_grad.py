"""The forward pass of training runs with gradients switched off.

Symptom
    `RuntimeError: element 0 of tensors does not require grad and does not have a grad_fn`, often on the
    first step after an evaluation.

Cause
    Nothing is recorded under `no_grad` or `inference_mode`. As a statement, `set_grad_enabled(False)`
    holds until it is undone, which neither `model.train()` nor the Trainer does.

Example
    ```diff
     import torch

     for batch in loader:
         model(batch).sum().backward()
         optimizer.step()
    -    torch.set_grad_enabled(False)
    -    print(model(held_out).mean())
    +    with torch.no_grad():
    +        print(model(held_out).mean())
    ```

Withheld
    For a `with` block or a decorator, which may be meant for evaluation, and if the code that the statement
    is meant for does not follow it in its block. The fix is graded `review` if other code runs a model
    with gradients left off. A `backward()` alone under `no_grad` works, and is not reported.
    There is no fix if `set_grad_enabled` is also passed as a value, or may be called by a callback,
    or if an `enable_grad` in the same program may cover the forward pass, as a wrapper's does.

Reference
    https://pytorch.org/docs/stable/notes/autograd.html#locally-disabling-gradient-computation
"""

import ast
from collections.abc import Iterator
from functools import partial
from itertools import takewhile

from codemods.api import Pass
from codemods.findings import CannotFix, Finding, Fix, Grade, Location, Promise, place
from codemods.fixes.names import spell_import
from codemods.operations import Delete, Wrap
from codemods.queries import (
    Function,
    Program,
    ancestors,
    arguments,
    call_of,
    call_sites,
    class_of_method,
    contains,
    executed,
    file_of,
    is_unresolved,
    known_at,
    last_name,
    parent,
    position,
    receiver,
    runs_after,
    scope_of,
    sole_target,
    statement_of,
    statements_after,
)
from codemods.training.autograd.flags import is_unconditional
from codemods.training.autograd.forwards import runs_model, starts_trainer
from codemods.training.autograd.losses import NO_GRAPH_ERROR, Loss, losses
from codemods.training.autograd.modes import may_turn_on, no_grad_around, turns_off, turns_on_within
from codemods.training.autograd.traces import Kind
from codemods.training.autograd.tracing import trace_of
from codemods.training.roles import objects_of

NAME = "forward-without-grad"
_MODULES = ("torch", "torch.autograd", "torch.autograd.grad_mode")
_SETTERS = {f"{module}.set_grad_enabled" for module in _MODULES}
_ENABLING = ("enable_grad", "set_grad_enabled", "inference_mode")

_Route = tuple[ast.AST, ...]
"""The calls that are entered on the way to a node, outermost first, and then the node."""


def _subjects(program: Program) -> list[Loss | ast.Call]:
    calls = map(call_of, _setter_reads(program))
    statements = [c for c in calls if c and isinstance(parent(c), ast.Expr) and turns_off(program, c)]
    return [*losses(program), *statements]


def _setter_reads(program: Program) -> list[ast.expr]:
    return program.reads_of(_SETTERS, ("set_grad_enabled",))


def _inspect(program: Program, subject: Loss | ast.Call) -> Iterator[Finding]:
    if not isinstance(subject, Loss):
        yield from _inspect_statement(program, subject)
    elif switch := _no_grad_over_forward(program, subject):
        message = f"The loss for {place(subject.site)} is computed under `{last_name(switch)}`."
        reason = "the block may be meant for evaluation; move the forward pass and the loss out of it"
        yield Finding(NAME, Location.of(switch), message, reason=reason)


def _no_grad_over_forward(program: Program, loss: Loss) -> ast.AST | None:
    trace, _ = trace_of(program, loss)
    switch = next((cut.node for cut in trace.cuts if cut.kind is Kind.NO_GRAD), None)
    scope = scope_of(loss.site)
    if switch or not isinstance(scope, Function) or not any(contains(scope, c) for c in trace.forwards):
        return switch
    switches = [no_grad_around(program, call) for call in call_sites(program, loss.site)]
    return switches[0] if switches and all(switches) and not turns_on_within(program, scope) else None


def _inspect_statement(program: Program, switch: ast.Call) -> Iterator[Finding]:
    if _is_undone_nearby(program, switch):
        return
    forwards: dict[ast.AST, frozenset[ast.Call]] = {
        loss.site: trace_of(program, loss)[0].forwards for loss in losses(program)
    }
    feeding = {call for calls in forwards.values() for call in calls}

    def is_wanted(node: ast.AST) -> bool:
        return (
            node in forwards or node in feeding or starts_trainer(program, node) or runs_model(program, node)
        )

    try:
        visits = runs_after(program, switch, wanted=is_wanted, until=partial(may_turn_on, program))
    except CannotFix:
        return
    routes = [(*visit.stack, visit.node) for visit in visits]
    reached = {visit.node for visit in visits}
    failing = [
        route
        for route in routes
        if starts_trainer(program, route[-1]) or reached.intersection(forwards.get(route[-1], ()))
        if _can_follow(program, switch, route)
    ]
    if failing:
        message = f"Gradients are still off when training runs at {place(failing[0][-1])}."
        training = [*failing, *(route for route in routes if route[-1] in feeding)]
        yield Finding.planned(NAME, switch, message, lambda: _fix(program, switch, training, routes))


def _is_undone_nearby(program: Program, switch: ast.Call) -> bool:
    """Whether its function or context manager turns gradients back on.

    This covers paths that are not followed: under the same flag, in `finally`, or in `__exit__`.
    """
    scope = scope_of(switch)
    cls = class_of_method(scope) if getattr(scope, "name", "") == "__enter__" else None
    later = (node for node in ast.walk(cls or scope) if may_turn_on(program, node))
    return any(
        isinstance(parent(node), ast.Expr)
        and (cls or (scope_of(node) is scope and position(node) > position(switch)))
        for node in later
    )


def _can_follow(program: Program, switch: ast.Call, route: _Route) -> bool:
    """Whether the route runs with the switch in force. Its flag may turn training off too."""
    if any(may_turn_on(program, scope_of(node)) for node in route):
        return False
    shared = known_at(switch)
    is_guarded = any(not is_unconditional(node) and not set(known_at(node)) <= set(shared) for node in route)
    restores = (n for node in route for n in executed(scope_of(node)) if may_turn_on(program, n))
    return not (is_guarded and (not is_unconditional(switch) or any(restores)))


def _switches_out_of_sight(program: Program) -> Iterator[ast.AST]:
    """Where `set_grad_enabled` is used as a value, or is called by a function that is."""
    for read in _setter_reads(program):
        call = call_of(read)
        if call is None:
            yield read
        elif may_turn_on(program, call) and not isinstance(parent(call), ast.withitem | Function):
            if any(isinstance(above, ast.Lambda) for above in ancestors(call)) or _is_callback(program, call):
                yield call
    for file in program.snapshot.files_mentioning('"set_grad_enabled"', "'set_grad_enabled'"):
        yield from (node for node in file.nodes(ast.Constant) if node.value == "set_grad_enabled")


def _is_callback(program: Program, call: ast.Call) -> bool:
    scope = scope_of(call)
    if not isinstance(scope, Function):
        return False
    is_used_as_value = any(not call_of(read) for read in program.calls.references(scope).found)
    return is_used_as_value or bool(program.calls.callers(scope).gaps)


def _enabling_wrappers(program: Program, switch: ast.Call, training: set[ast.AST]) -> Iterator[ast.AST]:
    """The blocks, decorators and wrappers that may turn gradients on around the training code."""
    reads = program.reads_of({f"{module}.{name}" for module in _MODULES for name in _ENABLING}, _ENABLING)
    near = program.index.in_same_program({file_of(read).path for read in reads}, file_of(switch).path)

    def may_lead_to_training(node: ast.AST) -> bool:
        if node in training or isinstance(node, ast.Yield | ast.YieldFrom):
            return True
        if not isinstance(node, ast.Call) or program.calls.is_seen_into(node):
            return False
        given = objects_of(program.values, (node.func, *arguments(node)))
        return is_unresolved(program, node) or any(isinstance(o, Function | ast.Lambda) for o in given)

    for read in reads:
        mode = call_of(read) or read
        above = parent(mode)
        # A statement holds from there on, which the search for the training code has followed.
        if file_of(read).path not in near or turns_off(program, mode) or isinstance(above, ast.Expr):
            continue
        region = parent(above) if isinstance(above, ast.withitem) else above
        if not isinstance(region, ast.With | Function) or program.calls.runs(region, may_lead_to_training):
            yield mode


def _fix(program: Program, switch: ast.Call, training: list[_Route], routes: list[_Route]) -> Fix:
    for other in _switches_out_of_sight(program):
        raise CannotFix(f"{place(other)} may turn gradients back on, through a call that cannot be followed")
    training_nodes = {node for route in training for node in route}
    for wrapper in _enabling_wrappers(program, switch, training_nodes):
        raise CannotFix(f"{place(wrapper)} may turn gradients back on around the forward pass")
    statement = statement_of(switch)
    region = _evaluation_after(program, statement, training_nodes)
    inside = [node for part in region for node in executed(part)]
    if any(
        isinstance(node, ast.Yield | ast.YieldFrom | ast.Await | ast.ClassDef | Function) for node in inside
    ):
        raise CannotFix(
            "definitions or a `yield` follow it; put `with torch.no_grad():` around the evaluation"
        )
    covered = {*inside, *(route[-1] for route in training)}
    notes = [
        f"The model at {place(route[-1])} now runs with gradients."
        for route in routes
        if covered.isdisjoint(route) and not any(no_grad_around(program, node) for node in route)
    ]
    no_grad, imports = spell_import(program, "torch.no_grad", switch)
    operations = [Delete(statement), Wrap(region[0], region[-1], f"with {no_grad}():"), *imports]
    grade = Grade.REVIEW if notes else Grade.CERTAIN
    return Fix("Switch gradients off for this block only", operations, grade, notes[:1])


def _evaluation_after(program: Program, switch: ast.stmt, training: set[ast.AST]) -> list[ast.stmt]:
    """The statements after the switch, up to the last one before training that needs gradients off."""
    following = statements_after(switch)
    region = list(takewhile(lambda part: not any(contains(part, node) for node in training), following))
    while region and not program.calls.runs(region[-1], partial(_depends_on_mode, program)):
        region.pop()
    if not region:
        raise CannotFix(
            "no evaluation follows it here; delete it, and evaluate under `with torch.no_grad():`"
        )
    return region


def _depends_on_mode(program: Program, node: ast.AST) -> bool:
    """Whether it runs a model, or may change a weight in place or turn it into an array."""
    is_in_place = isinstance(node, ast.Call) and last_name(node).endswith("_")
    is_item_store = isinstance(sole_target(node), ast.Subscript)
    return (
        is_in_place
        or is_item_store
        or isinstance(node, ast.AugAssign)
        or receiver(node, "numpy", "generate", "evaluate", "predict") is not None
        or runs_model(program, node)
    )


PASS = Pass(NAME, _subjects, _inspect, errors=(NO_GRAPH_ERROR,), promises=(Promise.TRAINING,))
