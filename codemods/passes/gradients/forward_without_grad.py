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
    There is no fix if `set_grad_enabled` is also handed on as a value, or may be called by a callback,
    or if an `enable_grad` in the same program may cover the forward pass, as a wrapper's does.

Reference
    https://pytorch.org/docs/stable/notes/autograd.html#locally-disabling-gradient-computation
"""

import ast
from collections.abc import Iterator

from codemods.api import Pass
from codemods.findings import CannotFix, Finding, Fix, Grade, Location, place
from codemods.fixes.names import spell_import
from codemods.operations import Delete, Wrap
from codemods.queries import (
    Function,
    Program,
    Visit,
    ancestors,
    arguments,
    block_of,
    call_of,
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
)
from codemods.training.autograd.leaves import is_unconditional
from codemods.training.autograd.losses import NO_GRAPH_ERROR, Loss, losses, runs_model, starts_trainer
from codemods.training.autograd.modes import may_turn_on, switch_over, turns_off
from codemods.training.autograd.traces import Kind
from codemods.training.autograd.tracing import trace_of

NAME = "forward-without-grad"
_MODULES = ("torch", "torch.autograd", "torch.autograd.grad_mode")
_SETTERS = {f"{module}.set_grad_enabled" for module in _MODULES}
_ENABLING = ("enable_grad", "set_grad_enabled", "inference_mode")


def _subjects(program: Program) -> list[Loss | ast.Call]:
    calls = map(call_of, program.reads_of(_SETTERS, ("set_grad_enabled",)))
    statements = [c for c in calls if c and isinstance(parent(c), ast.Expr) and turns_off(program, c)]
    return [*losses(program), *statements]


def _inspect(program: Program, subject: Loss | ast.Call) -> Iterator[Finding]:
    if not isinstance(subject, Loss):
        yield from _inspect_statement(program, subject)
    elif switch := _switch_before(program, subject):
        message = f"The loss for {place(subject.site)} is computed under `{last_name(switch)}`."
        reason = "the block may be meant for evaluation; move the forward pass and the loss out of it"
        yield Finding(NAME, Location.of(switch), message, reason=reason)


def _switch_before(program: Program, loss: Loss) -> ast.AST | None:
    trace, _ = trace_of(program, loss)
    switch = next((cut.node for cut in trace.cuts if cut.kind is Kind.NO_GRAD), None)
    scope = scope_of(loss.site)
    if switch or not isinstance(scope, Function) or not any(contains(scope, c) for c in trace.forwards):
        return switch
    switches = [switch_over(program, link.call) for link in program.calls.callers(scope).found]
    if switches and all(switches) and not program.calls.runs(scope, lambda n: may_turn_on(program, n)):
        return switches[0]
    return None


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
        visits = runs_after(program, switch, wanted=is_wanted, until=lambda n: may_turn_on(program, n))
    except CannotFix:
        return
    reached = {visit.node for visit in visits}
    failing = [
        visit
        for visit in visits
        if starts_trainer(program, visit.node) or reached & forwards.get(visit.node, frozenset())
    ]
    failing = [visit for visit in failing if _can_follow(program, switch, visit)]
    if failing:
        message = f"Gradients are still off when training runs at {place(failing[0].node)}."
        training = [*failing, *(visit for visit in visits if visit.node in feeding)]
        yield Finding.planned(NAME, switch, message, lambda: _fix(program, switch, training, visits))


def _is_undone_nearby(program: Program, switch: ast.Call) -> bool:
    """Also on paths that are not followed: under the same flag, in `finally`, or in `__exit__`."""
    scope = scope_of(switch)
    cls = class_of_method(scope) if getattr(scope, "name", "") == "__enter__" else None
    later = (node for node in ast.walk(cls or scope) if may_turn_on(program, node))
    return any(
        isinstance(parent(node), ast.Expr)
        and (cls or (scope_of(node) is scope and position(node) > position(switch)))
        for node in later
    )


def _can_follow(program: Program, switch: ast.Call, visit: Visit) -> bool:
    """A flag that turns gradients off may well turn training off too."""
    route = (*visit.stack, visit.node)
    if any(may_turn_on(program, scope_of(node)) for node in route):
        return False
    shared = known_at(switch)
    is_guarded = any(not is_unconditional(node) and not set(known_at(node)) <= set(shared) for node in route)
    restores = (n for node in route for n in executed(scope_of(node)) if may_turn_on(program, n))
    return not (is_guarded and (not is_unconditional(switch) or any(restores)))


def _switches_out_of_sight(program: Program) -> Iterator[ast.AST]:
    """Where the setter is handed on as a value, or is called by a function that is."""
    for read in program.reads_of(_SETTERS, ("set_grad_enabled",)):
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
    is_handed_on = any(not call_of(read) for read in program.calls.references(scope).found)
    return is_handed_on or bool(program.calls.callers(scope).gaps)


def _covers(program: Program, switch: ast.Call, training: list[Visit]) -> Iterator[ast.AST]:
    """The blocks, decorators and wrappers that may turn gradients on around the training code."""
    reads = program.reads_of({f"{module}.{name}" for module in _MODULES for name in _ENABLING}, _ENABLING)
    near = program.index.beside({file_of(read).path for read in reads}, file_of(switch).path)
    nodes = {node for visit in training for node in (*visit.stack, visit.node)}

    def may_lead_to_training(node: ast.AST) -> bool:
        if node in nodes or isinstance(node, ast.Yield | ast.YieldFrom):
            return True
        if not isinstance(node, ast.Call) or program.calls.is_seen_into(node):
            return False
        given = (origin for part in (node.func, *arguments(node)) for origin in program.values.objects(part))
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


def _fix(program: Program, switch: ast.Call, training: list[Visit], visits: list[Visit]) -> Fix:
    for other in _switches_out_of_sight(program):
        raise CannotFix(f"{place(other)} may turn gradients back on, through a call that cannot be followed")
    for cover in _covers(program, switch, training):
        raise CannotFix(f"{place(cover)} may turn gradients back on around the forward pass")
    statement = statement_of(switch)
    block = block_of(statement)
    region = []
    for following in block[block.index(statement) + 1 :]:
        if any(contains(following, node) for visit in training for node in (*visit.stack, visit.node)):
            break
        region.append(following)
    while region and not program.calls.runs(region[-1], lambda node: _depends_on_mode(program, node)):
        region.pop()
    if not region:
        raise CannotFix(
            "no evaluation follows it here; delete it, and evaluate under `with torch.no_grad():`"
        )
    inside = [node for part in region for node in executed(part)]
    if any(
        isinstance(node, ast.Yield | ast.YieldFrom | ast.Await | ast.ClassDef | Function) for node in inside
    ):
        raise CannotFix(
            "definitions or a `yield` follow it; put `with torch.no_grad():` around the evaluation"
        )
    covered = {*inside, *(visit.node for visit in training)}
    others = [
        visit.node
        for visit in visits
        if covered.isdisjoint(route := (*visit.stack, visit.node))
        and not any(switch_over(program, node) for node in route)
    ]
    notes = [f"The model at {place(node)} now runs with gradients." for node in others[:1]]
    no_grad, imports = spell_import(program, "torch.no_grad", switch)
    operations = [Delete(statement), Wrap(region[0], region[-1], f"with {no_grad}():"), *imports]
    return Fix(
        "Switch gradients off for this block only",
        operations,
        Grade.REVIEW if notes else Grade.CERTAIN,
        notes,
    )


def _depends_on_mode(program: Program, node: ast.AST) -> bool:
    """Besides a forward pass: changing a weight in place, or turning it into an array."""
    is_in_place = isinstance(node, ast.Call) and last_name(node).endswith("_")
    is_item_store = isinstance(sole_target(node), ast.Subscript)
    return (
        is_in_place
        or is_item_store
        or isinstance(node, ast.AugAssign)
        or receiver(node, "numpy", "generate", "evaluate", "predict") is not None
        or runs_model(program, node)
    )


PASS = Pass(NAME, _subjects, _inspect, errors=(NO_GRAPH_ERROR,))
