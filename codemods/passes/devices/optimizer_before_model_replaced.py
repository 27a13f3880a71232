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
    meant to keep, or if its name or comment calls it fixed or frozen.
    The fix is graded `review` if the model had no weights in that place before.
    Nor is there a fix if later code sets a layer by its name, which may put the old one back.

Reference
    https://pytorch.org/docs/stable/optim.html#constructing-it
"""

import ast
import re
from collections.abc import Iterator
from functools import partial

from codemods.api import Pass
from codemods.findings import CannotFix, Finding, Fix, Grade, Promise, place
from codemods.passes.devices.postponing import ADVICE, Postponement, postpone
from codemods.queries import (
    Program,
    call_of,
    call_taking,
    class_of_self,
    code_of,
    dotted,
    executed,
    file_of,
    is_in_constructor,
    is_load,
    last_name,
    parent,
    sole_target,
    statements_after,
    without_definitions,
)
from codemods.training import catalogue
from codemods.training.autograd.flags import sets_flag
from codemods.training.models.other_updaters import (
    has_own_optimizer,
    is_updated_otherwise,
    reads_after,
    require_no_other_updater,
    weight_uses,
)
from codemods.training.models.replacements import Replacement, replacements
from codemods.training.models.usage import parameter_sources, prefixes_of
from codemods.training.roles import objects_of, optimizer_creations, uses_of_origins

NAME = "optimizer-before-model-replaced"
_CHOOSES_WEIGHTS = catalogue.names(
    "orthogonal_ eye_ dirac_ sparse_ copy_ set_ load_state_dict from_pretrained"
)
_SAYS_FIXED = re.compile(
    r"(?i)(fixed|frozen)(?! (backbone|body|base|encoder|feature|pretrained|trunk))|on purpose|deliberate"
    r"|intentional|(not|n't|never)( be| to)? (train|learn|updat|optimi)"
)
_SET_LAYERS = ("add_module", "register_module", "set_submodule", "setattr")


def _inspect(program: Program, optimizer: ast.Call) -> Iterator[Finding]:
    # Moving the optimizer below the last replacement mends the earlier ones too.
    found = replacements(program, optimizer)
    for last in found[-1:]:
        message = f"`{code_of(last.target)}` is replaced after the optimizer is built, so it never trains."
        yield Finding.planned(NAME, last.statement, message, partial(_fix, program, optimizer, found))


def _fix(program: Program, optimizer: ast.Call, found: list[Replacement]) -> Fix:
    require_no_other_updater(program, optimizer, [use for each in found for use in each.uses])
    for each in found:
        _require_default_weights(program, each)
        _require_not_said_to_be_fixed(each)
    last = found[-1]
    _require_no_later_change(program, last)
    plan = postpone(program, optimizer, last.building, last.statement, last.model)
    _require_no_other_layer(program, optimizer, plan.crossed, found)
    _require_same_selection(program, optimizer, plan)
    notes = [
        f"`{code_of(each.target)}` had no weights before; check that it is meant to train."
        for each in found
        if _is_addition(program, each)
    ]
    grade = Grade.REVIEW if notes else Grade.CERTAIN
    return Fix("Build the optimizer after the replacement", plan.moves, grade, notes)


def _require_no_later_change(program: Program, replacement: Replacement) -> None:
    """Refuses if later code sets a layer by its name, which may put the old one back."""
    later = without_definitions(statements_after(replacement.statement))
    for node in (node for statement in later for node in program.calls.all_run_by(statement)):
        if _sets_a_layer_by_name(node) and not is_in_constructor(node):
            raise CannotFix(f"{place(node)} may put the old layer back; if not, {ADVICE}")


def _sets_a_layer_by_name(node: ast.AST) -> bool:
    if isinstance(node, ast.Subscript):
        return last_name(node.value) == "_modules" and not is_load(node)
    return isinstance(node, ast.Call) and last_name(node) in _SET_LAYERS


def _require_default_weights(program: Program, replacement: Replacement) -> None:
    """Refuses a layer with chosen weights, such as an orthogonal frame, which it may be meant to keep."""
    assignment, target = replacement.assignment, replacement.target
    if dotted(target) == replacement.model:
        return  # nothing at all would train
    made = program.values.nodes(assignment.value)
    sites = [node for origin in made for node in program.calls.all_run_by(origin) if _sets_weights(node)]
    for read in (*uses_of_origins(program, made), *reads_after(assignment, ast.unparse(target))):
        node = read
        while isinstance(above := parent(node), ast.Attribute | ast.Subscript) and above.value is node:
            node = above
        if node is not read and "bias" not in ast.unparse(node):
            sites += [n for n in (node, call_of(node), call_taking(node)) if n and _sets_weights(n)]
    for site in sites:
        raise CannotFix(f"{place(site)} chooses its weights, so it may be meant to stay fixed; else {ADVICE}")


def _require_not_said_to_be_fixed(replacement: Replacement) -> None:
    """Refuses a layer whose comment or code says that it is to keep its random weights."""
    assignment = replacement.assignment
    file, first = file_of(assignment), assignment.lineno
    if dotted(replacement.target) == replacement.model:
        return
    lines = file.lines
    while first - 1 in file.comments and lines[first - 2].lstrip().startswith("#"):
        first -= 1
    if _SAYS_FIXED.search(" ".join(lines[first - 1 : assignment.end_lineno])):
        raise CannotFix(f"it is described as if it were meant to stay fixed; else {ADVICE}")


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
    target = replacement.target
    if not isinstance(target, ast.Attribute) or dotted(target) == replacement.model:
        return False
    classes = [b for cls in program.classes.of_value(target.value) for b in program.classes.lineage(cls)]
    if not classes or any(program.classes.external_bases(cls) - {"torch.nn.Module"} for cls in classes):
        return False  # a library's model, whose head has weights
    stores = [store for cls in classes for store in program.classes.stores(cls, target.attr)]
    values = (getattr(parent(store), "value", store) for store in stores if store is not target)
    return all(program.callee_name(old) == "torch.nn.Identity" for old in objects_of(program.values, values))


def _require_no_other_layer(
    program: Program, optimizer: ast.Call, crossed: list[ast.stmt], found: list[Replacement]
) -> None:
    """Refuses to cross a further new layer that something else trains, which would be stepped twice."""
    model, faulty = found[-1].model, {replacement.assignment for replacement in found}
    for node in (node for statement in crossed for node in executed(statement) if node not in faulty):
        target = sole_target(node)
        if isinstance(node, ast.Assign) and target and model in map(dotted, prefixes_of(target)[1:]):
            uses = weight_uses(program, node, ast.unparse(target), node.value)
            if has_own_optimizer(program, uses, optimizer) or is_updated_otherwise(program, uses):
                raise CannotFix(
                    f"it would also take the layer at {place(node)}, which is trained apart; {ADVICE}"
                )


def _require_same_selection(program: Program, optimizer: ast.Call, plan: Postponement) -> None:
    """Refuses to build an optimizer of the trainable weights below a freeze that may be lifted later."""
    sources = (part for source in parameter_sources(program, optimizer) for part in ast.walk(source))
    if "requires_grad" not in map(last_name, sources):
        return
    if any(program.calls.runs(statement, sets_flag) for statement in plan.crossed):
        ran = without_definitions(plan.earlier + plan.crossed)
        done = {node for statement in ran for node in program.calls.all_run_by(statement)}
        for node in ast.walk(file_of(optimizer).tree):
            if sets_flag(node) and node not in done:
                raise CannotFix(
                    f"it would leave out frozen weights that {place(node)} may unfreeze; {ADVICE}"
                )


PASS = Pass(NAME, optimizer_creations, _inspect, promises=(Promise.TRAINING,))
