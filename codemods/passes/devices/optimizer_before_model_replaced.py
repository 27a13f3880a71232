"""The model, or one of its layers, is replaced after the optimizer was built.

Symptom
    None that is visible. The new weights get gradients, but never change.

Cause
    An optimizer keeps the parameters that it was given. It does not follow the variable, or the model,
    that they came from.

Example
    ```diff
     import torch

    -optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
     model.fc = torch.nn.Linear(512, 10)
    +optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
     for inputs in loader:
         optimizer.zero_grad()
         model(inputs).sum().backward()
         optimizer.step()
    ```

Withheld
    If the optimizer is used before the replacement, if the replacement is in a loop, if the optimizer's
    settings change in between, if it would miss weights that are unfrozen later, or if the new weights go
    to code that cannot be seen or are set by hand during training. Nothing is reported if another optimizer
    or a new parameter group follows, or if the new layer is frozen, averaged, or stepped in some other way.
    There is no fix if the new layer is given chosen weights (orthogonal, copied or loaded), which it may be
    meant to keep. The fix is graded `review` if the model had no weights in that place before.
    Nor is there a fix if later code sets a layer by its name, which may put the old one back.

Reference
    https://pytorch.org/docs/stable/optim.html#constructing-it
"""

import ast
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from codemods.api import Pass
from codemods.findings import CannotFix, Finding, Fix, Grade, place
from codemods.operations import Move
from codemods.queries import (
    Function,
    Program,
    assigned_in,
    block_of,
    call_of,
    call_taking,
    calls_in,
    class_of_self,
    code_of,
    comprehension_binder,
    contains,
    dotted,
    enclosing_loops,
    executed,
    file_of,
    flow_from,
    is_load,
    last_name,
    leaves_block,
    parent,
    read_in,
    receiver,
    scope_of,
    sole_target,
    statement_in,
)
from codemods.training.models.other_updaters import (
    has_own_optimizer,
    is_updated_otherwise,
    reads_after,
    require_no_other_updater,
    weight_uses,
)
from codemods.training.models.replacements import Replacement, replacements
from codemods.training.models.usage import PARAMETER_METHODS, moved_by, parameter_sources, wholes_of
from codemods.training.roles import is_optimizer, optimizer_creations, scheduler_kind

NAME = "optimizer-before-model-replaced"
_ADVICE = "build a new optimizer and scheduler after the replacement"
_CHOOSES_WEIGHTS = frozenset(
    {"orthogonal_", "eye_", "dirac_", "sparse_", "copy_", "set_", "load_state_dict", "from_pretrained"}
)
_SET_LAYERS = ("add_module", "register_module", "set_submodule", "setattr")
_TOPIC = r"(?i)optim|schedul|param|decay"


def _inspect(program: Program, optimizer: ast.Call) -> Iterator[Finding]:
    # Moving the optimizer below the last replacement mends the earlier ones too.
    found = replacements(program, optimizer)
    for last in found[-1:]:
        target = last.assignment.targets[0]
        message = f"`{code_of(target)}` is replaced after the optimizer is built, so it never trains."
        yield Finding.planned(NAME, last.statement, message, partial(_fix, program, optimizer, found))


def _fix(program: Program, optimizer: ast.Call, found: list[Replacement]) -> Fix:
    require_no_other_updater(program, optimizer, [use for each in found for use in each.uses])
    for each in found:
        _require_ordinary_start(program, each)
    replacement = found[-1]
    _require_no_later_change(program, replacement)
    # An `if` that chooses the optimizer moves as a whole.
    while not statement_in(block_of(replacement.building), replacement.statement) and isinstance(
        choice := parent(replacement.building), ast.If
    ):
        replacement = replace(replacement, building=choice)
    block = block_of(replacement.building)
    last = statement_in(block, replacement.statement)
    if last is None or enclosing_loops(replacement.statement) != enclosing_loops(replacement.building):
        raise CannotFix(f"the replacement is in a loop or in another block; {_ADVICE}")
    end = block.index(last) + 1
    while end < len(block) and _only_moves_model(program, block[end], replacement.model):
        end += 1
    moved = _travelling(program, optimizer, replacement, block[:end])
    if last in moved:
        raise CannotFix(f"the optimizer cannot move below {place(last)}; {_ADVICE}")
    for statement in block[block.index(moved[0]) : end]:
        passing = [earlier for earlier in moved if earlier.lineno <= statement.lineno]
        if isinstance(statement, Function | ast.ClassDef):
            continue
        if statement not in moved and _is_in_the_way(program, statement, passing, replacement.model):
            raise CannotFix(f"the optimizer cannot move below {place(statement)}; {_ADVICE}")
    crossed = [statement for statement in block[block.index(moved[0]) : end] if statement not in moved]
    _require_no_other_layer(program, optimizer, crossed, found)
    _require_same_selection(program, optimizer, crossed, block[: block.index(moved[0])])
    moves = [
        Move(s, block[end], _TOPIC) if block[end:] else Move(s, block[-1], _TOPIC, "after") for s in moved
    ]
    notes = [
        f"`{code_of(each.assignment.targets[0])}` had no weights before; check that it is meant to train."
        for each in found
        if _is_addition(program, each)
    ]
    grade = Grade.REVIEW if notes else Grade.CERTAIN
    return Fix("Build the optimizer after the replacement", moves, grade, notes)


def _require_no_later_change(program: Program, replacement: Replacement) -> None:
    """A layer that is then set by its name may be the old one, put back."""
    block = block_of(replacement.statement)
    later = (
        s
        for s in block[block.index(replacement.statement) + 1 :]
        if not isinstance(s, Function | ast.ClassDef)
    )
    for node in (node for statement in later for node in program.calls.all_run_by(statement)):
        if _sets_a_layer_by_name(node) and getattr(scope_of(node), "name", "") != "__init__":
            raise CannotFix(f"{place(node)} may put the old layer back; if not, {_ADVICE}")


def _sets_a_layer_by_name(node: ast.AST) -> bool:
    if isinstance(node, ast.Subscript):
        return last_name(node.value) == "_modules" and not is_load(node)
    return isinstance(node, ast.Call) and last_name(node) in _SET_LAYERS


def _require_ordinary_start(program: Program, replacement: Replacement) -> None:
    """A layer that is given chosen weights, such as an orthogonal frame, may be meant to keep them."""
    assignment = replacement.assignment
    target = assignment.targets[0]
    if dotted(target) == replacement.model:
        return  # nothing at all would train
    made = [o for o in program.values.objects(assignment.value) if isinstance(o, ast.AST)]
    sites = [node for origin in made for node in program.calls.all_run_by(origin) if _sets_weights(node)]
    reads = [use for origin in made for use in flow_from(program, origin).found]
    for read in (*reads, *reads_after(assignment, target)):
        node: ast.AST = read
        while isinstance(above := parent(node), ast.Attribute | ast.Subscript) and above.value is node:
            node = above
        if node is not read and "bias" not in ast.unparse(node):
            sites += [n for n in (node, call_of(node), call_taking(node)) if n and _sets_weights(n)]
    for site in sites:
        raise CannotFix(
            f"{place(site)} chooses its weights, so it may be meant to stay fixed; else {_ADVICE}"
        )


def _sets_weights(node: ast.AST) -> bool:
    if isinstance(node, ast.Call):
        return last_name(node) in _CHOOSES_WEIGHTS
    target = node.value if isinstance(node, ast.Subscript) else node
    is_stored = isinstance(node, ast.Attribute | ast.Subscript) and not is_load(node)
    return (
        is_stored
        and isinstance(target, ast.Attribute)
        and target.attr in ("weight", "data")
        and not class_of_self(target.value)
    )


def _is_addition(program: Program, replacement: Replacement) -> bool:
    """Whether the optimizer had no weights in that place, so that nothing shows that it should have."""
    target = replacement.assignment.targets[0]
    if not isinstance(target, ast.Attribute) or dotted(target) == replacement.model:
        return False
    classes = [cls for o in program.values.objects(target.value) for cls in program.classes.behind(o)]
    if not classes or any(program.classes.external_bases(cls) - {"torch.nn.Module"} for cls in classes):
        return False  # a library's model, whose head has weights
    stores = [store for cls in classes for store in program.classes.stores(cls, target.attr)]
    values = (getattr(parent(store), "value", store) for store in stores if store is not target)
    old = (origin for value in values for origin in program.values.objects(value))
    return all(program.callee_name(origin) == "torch.nn.Identity" for origin in old)


def _require_no_other_layer(
    program: Program, optimizer: ast.Call, crossed: list[ast.stmt], found: list[Replacement]
) -> None:
    """A further new layer that something else trains would be stepped twice."""
    model, faulty = found[-1].model, {replacement.assignment for replacement in found}
    for node in (node for statement in crossed for node in executed(statement) if node not in faulty):
        target = sole_target(node)
        if isinstance(node, ast.Assign) and target and model in map(dotted, wholes_of(target)[1:]):
            made = [o for o in program.values.objects(node.value) if isinstance(o, ast.AST)]
            uses = weight_uses(program, [*made, *reads_after(node, target)])
            if has_own_optimizer(program, uses, optimizer) or is_updated_otherwise(program, uses):
                raise CannotFix(
                    f"it would also take the layer at {place(node)}, which is trained apart; {_ADVICE}"
                )


def _require_same_selection(
    program: Program, optimizer: ast.Call, crossed: list[ast.stmt], earlier: list[ast.stmt]
) -> None:
    """An optimizer of the trainable weights, built below their freezing, misses those that thaw later."""

    def switches(node: ast.AST) -> bool:
        is_stored = isinstance(node, ast.Attribute) and node.attr == "requires_grad" and not is_load(node)
        return is_stored or bool(receiver(node, "requires_grad_"))

    sources = (part for source in parameter_sources(program, optimizer) for part in ast.walk(source))
    if "requires_grad" in map(last_name, sources) and any(program.calls.runs(s, switches) for s in crossed):
        ran = (s for s in (*earlier, *crossed) if not isinstance(s, Function | ast.ClassDef))
        done = {node for statement in ran for node in program.calls.all_run_by(statement)}
        if thaw := next(
            (n for n in ast.walk(file_of(optimizer).tree) if switches(n) and n not in done), None
        ):
            raise CannotFix(f"it would leave out frozen weights that {place(thaw)} may unfreeze; {_ADVICE}")


def _only_moves_model(program: Program, statement: ast.stmt, model: str) -> bool:
    subject = moved_by(program, getattr(statement, "value", None) or statement)
    return subject is not None and dotted(subject) == model


def _travelling(
    program: Program, optimizer: ast.Call, replacement: Replacement, block: list[ast.stmt]
) -> list[ast.stmt]:
    """The statements that gather the parameters, build the optimizer, and build schedulers on it."""
    sources = parameter_sources(program, optimizer)
    gatherings = [node for node in sources if receiver(node, *PARAMETER_METHODS)]
    found: list[ast.stmt] = []
    for statement in (s for s in block if not isinstance(s, Function | ast.ClassDef)):
        runs = program.calls.all_run_by(statement) if replacement.model in read_in(statement) else ()
        gathers = any(node in gatherings for node in runs)
        if (
            gathers
            or statement is replacement.building
            or any(assigned_in(s) & read_in(statement) for s in found)
        ):
            if not all(_may_travel(program, part, replacement, sources) for part in _branches_of(statement)):
                raise CannotFix(f"{place(statement)} uses the old optimizer or weights; {_ADVICE}")
            if replacement.model in assigned_in(statement):
                raise CannotFix(f"{place(statement)} makes the model too; {_ADVICE}")
            found.append(statement)
    if not all(any(program.calls.reaches(s, node) for s in found) for node in gatherings):
        raise CannotFix(f"the parameters are gathered in another block; {_ADVICE}")
    return found


def _branches_of(statement: ast.stmt) -> list[ast.stmt]:
    """The statement, or those between which it chooses."""
    if not isinstance(statement, ast.If):
        return [statement]
    return [part for inner in (*statement.body, *statement.orelse) for part in _branches_of(inner)]


def _may_travel(
    program: Program, statement: ast.stmt, replacement: Replacement, sources: list[ast.AST]
) -> bool:
    if isinstance(statement, ast.Assign | ast.AnnAssign) and statement.value:
        made = program.values.objects(statement.value)
        builds = not made or any(scheduler_kind(program, o) or is_optimizer(program, o) for o in made)
        return builds or statement is replacement.building or any(contains(statement, s) for s in sources)
    is_message = isinstance(statement, ast.Expr) and last_name(statement.value) in ("print", "info")
    return isinstance(statement, ast.Raise) or (is_message and not program.calls.functions_run_by(statement))


def _is_in_the_way(program: Program, statement: ast.stmt, passing: list[ast.stmt], model: str) -> bool:
    """Whether it may change what the moving statements read, other than the model, or use what they make."""
    made = {name for moving in passing for name in assigned_in(moving)}
    needed = {
        name for moving in passing for name in read_in(moving) if not f"{name}.".startswith(f"{model}.")
    }
    inner = (node for moving in passing for node in ast.walk(moving))
    loop_variables = {
        last_name(node)
        for node in inner
        if isinstance(node, ast.arg) or (isinstance(node, ast.Name) and comprehension_binder(node.id, node))
    }
    needed, made = (
        {n for n in names if n.partition(".")[0] not in loop_variables} for names in (needed, made)
    )
    items = (node for node in executed(statement) if isinstance(node, ast.Subscript) and not is_load(node))
    updated = (receiver(call, "update", "append", "extend", "pop") for call in calls_in(statement))
    changed = assigned_in(statement) | {dotted(n) for n in (*(i.value for i in items), *updated) if n}
    within = (
        name for function in program.calls.functions_run_by(statement) for name in assigned_in(function)
    )
    changed |= {name for name in within if "." in name}
    endings = {name.rpartition(".")[2] for name in made}
    is_used_within = any(
        last_name(node) in endings and isinstance(node, ast.Name | ast.Attribute) and is_load(node)
        for function in program.calls.functions_run_by(statement)
        for node in executed(function)
    )
    return bool(changed & (needed | made)) or is_used_within or leaves_block(statement)


PASS = Pass(NAME, optimizer_creations, _inspect)
