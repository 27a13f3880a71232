"""A GradScaler is made again for every epoch or step of one optimizer.

Symptom
    The first steps of each epoch are skipped. If it is made for every step and the starting scale
    overflows, the weights never change.

Cause
    A scaler finds its scale by skipping the steps that overflow. A new one starts again from 65,536.

Example
    ```diff
     import torch
     optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    +scaler = torch.amp.GradScaler("cuda")
     for batch in loader:
    -    scaler = torch.amp.GradScaler("cuda")
         scaler.scale(model(batch)).backward()
         scaler.step(optimizer)
         scaler.update()
    ```

Withheld
    If its arguments cannot be computed ahead of the loop, or several loops lead to it. A scaler that is
    made together with its optimizer, as for each fold or task, is not reported. Nor is one that lasts
    through several epochs, is kept in a collection or on each round's object, or is given an earlier state.
    Graded `review` where the scaler lasts a whole epoch, since training then still works.

Reference
    https://pytorch.org/tutorials/recipes/recipes/amp_recipe.html#adding-gradscaler
"""

import ast
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from codemods.api import Pass
from codemods.findings import CannotFix, Finding, Fix, Grade, place
from codemods.fixes.names import free_variable, spell_import, variable_holding
from codemods.fixes.threading import Threader
from codemods.operations import Delete, Insert, Move, Operation, Wrap
from codemods.queries import (
    Function,
    Link,
    Loop,
    Origin,
    Program,
    ancestors,
    arguments,
    assigned_in,
    binders,
    call_taking,
    calls_leading_to,
    class_of_method,
    class_of_self,
    conditions_of,
    contains,
    decorator_names,
    dotted,
    enclosing_loops,
    executed,
    file_of,
    flow_from,
    is_in_constructor,
    is_load,
    is_pure,
    known_at,
    last_name,
    loads,
    may_be_called_from_outside,
    operand,
    owner_of,
    parent,
    reaching,
    read_in,
    scope_of,
    self_name,
    sole_target,
    spliced,
    statement_of,
    variables_in,
)
from codemods.training.loops.levels import Nesting, all_nestings, nestings
from codemods.training.models.usage import changes_groups
from codemods.training.roles import Update, objects_of
from codemods.training.scalers.calls import may_change_in, optimizer_of
from codemods.training.scalers.scaler import Scaler, scalers

NAME = "scaler-made-anew"
_MESSAGE = "This scaler is made again in each round of the loop at {}, so it forgets the scale that it found."
_NAMES = ("scaler", "grad_scaler")


def _inspect(program: Program, scaler: Scaler) -> Iterator[Finding]:
    creation = scaler.creation
    if (
        not creation
        or not scaler.steps
        or scaler.calls("load_state_dict")
        or _is_collected(program, creation)
    ):
        return
    if scaler.calls("get_scale") and any(given.arg == "init_scale" for given in creation.keywords):
        return  # it may start from the scale of the one before
    optimizers = objects_of(program.values, map(optimizer_of, scaler.steps))
    update = Update(creation, optimizer_of(scaler.steps[0]))
    repeats = [
        {
            loop
            for nesting in nestings(program, update, optimizer)
            for loop in _loops_with_one_optimizer(nesting)[-1:]
        }
        if isinstance(optimizer, ast.Call)
        else set()
        for optimizer in optimizers
    ]
    loops = [
        loop
        for loop in set().union(*repeats)
        if program.calls.runs(loop, scaler.steps.__contains__)
        and not _may_renew_optimizer(program, scaler, loop, optimizers)
    ]
    if not loops or not all(repeats) or any(_may_be_made_once(program, creation, loop) for loop in loops):
        return
    lifetimes = all_nestings(program, (Update(step, optimizer_of(step)) for step in scaler.steps), creation)
    if not any(lifetime.is_nested for lifetime in lifetimes):
        message = _MESSAGE.format(min(map(place, loops)))
        plan = partial(_fix, program, creation, loops, optimizers)
        yield Finding.planned(NAME, creation, message, lambda: _for_review(plan()) if lifetimes else plan())


def _is_collected(program: Program, creation: ast.Call) -> bool:
    """Whether each new scaler is kept in a collection or on the round's object, so that there are several."""
    flow = flow_from(program, creation)
    variables = (binding for binding in flow.bindings if isinstance(binding, ast.Name))
    reads = (read for variable in variables for read in loads(variable.id, scope_of(variable)))
    return any(map(_is_own_place, flow.bindings)) or any(map(_is_added, (*flow.found, *reads)))


def _is_own_place(binding: ast.AST) -> bool:
    """Whether it is an item, or an attribute of an object that changes from round to round."""
    owner = binding.value if isinstance(binding, ast.Attribute) else None
    varying = {name for loop in enclosing_loops(binding) for name in assigned_in(loop)}
    return isinstance(binding, ast.Subscript) or (owner is not None and dotted(owner) in varying)


def _is_added(use: ast.AST) -> bool:
    """Whether it goes into a collection, alone or as part of a record."""
    above = parent(use)
    if isinstance(above, ast.Tuple | ast.List | ast.Dict):
        return _is_added(above)
    is_item = isinstance(above, ast.Assign) and any(map(_is_own_place, above.targets))
    is_appended = last_name(call_taking(use)) in ("append", "setdefault", "insert", "extend", "add")
    return is_item or is_appended or isinstance(above, ast.AugAssign)


def _may_renew_optimizer(program: Program, scaler: Scaler, loop: Loop, optimizers: set[Origin]) -> bool:
    """Whether a round of the loop may have an optimizer of its own, as a task in continual learning has."""
    makers = (
        scope_of(made) for made in optimizers if isinstance(made, ast.AST) and not is_in_constructor(made)
    )
    hooks = (m for m in makers if isinstance(m, Function) and not program.calls.callers(m).found)
    held = (optimizer_of(step) for step in scaler.steps)
    return (
        program.calls.runs(loop, lambda node: node in optimizers or changes_groups(node))
        or any(may_change_in(program, loop, variable) for variable in held)
        or any(not program.calls.reaches(hook, loop) for hook in hooks)
    )


def _loops_with_one_optimizer(nesting: Nesting) -> list[Loop]:
    """The loops, from the inside, up to one that goes from optimizer to optimizer."""
    loops = []
    for level in nesting.levels:
        rebound = assigned_in(level.loop)
        if level.optimizer is None or any(f"{level.optimizer}.".startswith(f"{name}.") for name in rebound):
            break
        loops.append(level.loop)
    return loops


def _may_be_made_once(program: Program, creation: ast.Call, loop: Loop) -> bool:
    """Whether a test or a handler inside the loop, or a cache, may let it run on some rounds only."""
    sites = list(calls_leading_to(program, creation))
    tests = [term.test for site in sites for term in known_at(site) if _may_vary(term.test)]
    around = [outer for site in sites for outer in ancestors(site)]
    handlers = [outer for outer in around if isinstance(outer, ast.ExceptHandler)]
    decorators = (name for outer in around if isinstance(outer, Function) for name in decorator_names(outer))
    is_cached = any("cache" in name for name in decorators)
    return is_cached or any(program.calls.reaches(loop, node) for node in (*tests, *handlers))


def _may_vary(test: ast.expr) -> bool:
    return dotted(test) is None or dotted(test) in assigned_in(scope_of(test))


def _for_review(fix: Fix) -> Fix:
    note = "A scaler that lasts an epoch loses only a few steps to finding its scale again."
    return replace(fix, grade=Grade.REVIEW, notes=[note])


def _fix(program: Program, creation: ast.Call, loops: list[Loop], optimizers: set[Origin]) -> Fix:
    statement, loop, scope = statement_of(creation), loops[0], scope_of(creation)
    target = sole_target(statement)
    name = dotted(target) if target else None
    value = getattr(statement, "value", None)
    if len(loops) > 1:
        raise CannotFix("several loops lead here; make the scaler beside the optimizer and pass it in")
    stores = [node for node in variables_in(scope) if dotted(node) == name and not is_load(node)]
    if name is None or value is None or len(stores) > 1 or conditions_of(creation, loop):
        raise CannotFix("it is not one plain assignment; make the scaler once, beside the optimizer")
    if value is not creation and not (parent(creation) is value and isinstance(value, ast.IfExp)):
        raise CannotFix("it is part of a larger expression; make the scaler once, beside the optimizer")
    choice = [value.test, value.body, value.orelse] if isinstance(value, ast.IfExp) else []
    inputs = [node for node in (*arguments(creation), *choice) if node is not creation]
    changed = {last_name(n) for n in program.calls.all_run_by(loop) if dotted(n) and not is_load(n)}
    reads = (node for given in inputs for node in variables_in(given))
    if not all(map(is_pure, inputs)) or any(last_name(read) in changed for read in reads):
        raise CannotFix("its arguments are computed inside the loop")
    title = "Make the scaler once, ahead of the loop"
    if scope is scope_of(loop):
        return Fix(title, [Move(statement, loop, "(?i)scaler")])
    if isinstance(target, ast.Attribute):
        return Fix(title, _move_between_methods(program, statement, loop))
    if not isinstance(scope, Function) or owner_of(name, creation) is not scope:
        raise CannotFix(f"`{name}` is shared with other code; make it once, beside the optimizer")
    return Fix(title, _pass_in(program, creation, value, name, scope, loop, optimizers))


def _move_between_methods(program: Program, statement: ast.stmt, loop: Loop) -> list[Operation]:
    method = scope_of(statement)
    assert isinstance(method, Function)
    names = (node for node in executed(statement) if isinstance(node, ast.Name))
    if (
        class_of_method(method) is not class_of_method(scope_of(loop))
        or self_name(statement) != self_name(loop)
        or may_be_called_from_outside(program, method)
        or not all(contains(loop, link.call) for link in program.calls.callers(method).found)
        or not all(class_of_self(n) or owner_of(n.id, n) is not method for n in names)
    ):
        raise CannotFix(f"`{method.name}` may need it without that loop; make the scaler in the constructor")
    return [Move(statement, loop, "(?i)scaler")]


def _pass_in(
    program: Program,
    creation: ast.Call,
    value: ast.expr,
    name: str,
    function: Function,
    loop: Loop,
    optimizers: set[Origin],
) -> list[Operation]:
    """The edits that make the scaler ahead of the loop, and pass it down to the function that made it."""
    links = [link for link in program.calls.callers(function).found if program.calls.reaches(loop, link.call)]
    if function.decorator_list or not links:
        raise CannotFix(f"`{function.name}` cannot safely take a new parameter; pass the scaler in by hand")
    if any(isinstance(binder, ast.arg) for binder in binders(name, function)):
        raise CannotFix(f"it replaces the parameter `{name}`; use the scaler that is passed in")
    home = scope_of(loop)
    is_only_ours = all(owner_of(name, node) is function for node in file_of(loop).names.get(name, ()))
    outer = name if is_only_ours and not binders(name, home) else free_variable((name, *_NAMES), home)
    code, operations = _code_at(program, creation, value, links, loop)
    operations.append(Insert(loop, "above", f"{outer} = {code}"))
    threader = Threader(program, {home: outer}, optimizers, _NAMES)
    supplied = [(link, variable_holding(program, link.call, optimizers.intersection)) for link in links]
    threader.pass_to(function, name, supplied)
    statement = statement_of(creation)
    is_optional = bool(threader.optional)  # any function on the way may then pass None on
    operations.append(Wrap(statement, statement, f"if {name} is None:") if is_optional else Delete(statement))
    return [*operations, *threader.operations]


def _code_at(
    program: Program, creation: ast.Call, value: ast.expr, links: list[Link], loop: Loop
) -> tuple[str, list[Operation]]:
    """The value as it has to be written just ahead of the loop."""
    constructor, imports = spell_import(program, program.callee_name(creation), loop)
    names = (n for n in executed(value) if isinstance(n, ast.Name) and not contains(creation.func, n))
    spellings: dict[ast.AST, str] = {name: _name_at(program, name, links, loop) for name in names}
    spellings[creation.func] = constructor
    code = spliced(value, spellings)
    return ast.unparse(ast.parse(f"({code})")) if "\n" in code else code, imports


def _name_at(program: Program, name: ast.Name, links: list[Link], loop: Loop) -> str:
    """The code that gives the same value ahead of the loop as the name does inside it."""
    found = reaching(name, name.id).binders
    if (
        len(found) == 1
        and isinstance(found[0], ast.arg)
        and len(links) == 1
        and contains(loop, links[0].call)
    ):
        given = links[0].argument_for(found[0])
        if given and is_pure(given) and not read_in(given) & assigned_in(loop):
            return operand(given)
        if class_of_self(name) and class_of_self(getattr(links[0].call.func, "value", None)):
            return self_name(loop) or name.id
    elif owner_of(name.id, name) in (None, file_of(name).tree):
        if set(program.values.origins(name)) == set(program.values.origins_at(name.id, loop)):
            return name.id
    raise CannotFix(
        f"`{name.id}` is not known ahead of the loop at {place(loop)}; make the scaler there by hand"
    )


PASS = Pass(NAME, scalers, _inspect)
