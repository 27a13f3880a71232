"""A model gets new Parameter objects after its optimizer took the old ones.

Symptom
    None that is visible. The loss stays where it is.

Cause
    `to_empty` from the meta device and `load_state_dict(assign=True)` replace the parameters, as does
    every conversion under `set_overwrite_module_params_on_conversion(True)`. The optimizer keeps the old
    ones, which get no gradients.

Example
    ```diff
     import torch
     model = torch.nn.Linear(4, 2)
    -optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
     model.load_state_dict(weights, assign=True)
    +optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
     for batch in loader:
         model(batch).backward()
         optimizer.step()
    ```

Withheld
    If the optimizer is used or its settings change before the replacement, or if it is made in another
    block. There `assign=True` is dropped instead, graded `review`, unless the model is on the meta device.
    Also withheld if the new parameters go to code that cannot be seen, and not reported if something else
    steps them.

Reference
    https://pytorch.org/docs/stable/generated/torch.nn.Module.html#torch.nn.Module.load_state_dict
"""

import ast
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from codemods.api import Pass
from codemods.findings import CannotFix, Finding, Fix, Grade, Promise
from codemods.operations import EditArguments
from codemods.passes.devices.postponing import postpone
from codemods.queries import (
    Origin,
    Program,
    argument,
    attributes_named,
    backward_slice,
    call_of,
    enclosing_statements,
    executed,
    file_of,
    is_true,
    last_name,
    nodes_after,
    receiver,
    receiver_of,
    runs_after,
    statement_of,
)
from codemods.training.autograd.flags import sets_flag
from codemods.training.devices.moves import CASTS, moved_by
from codemods.training.models.other_updaters import (
    is_updated_otherwise,
    require_no_other_updater,
    weight_uses,
)
from codemods.training.models.usage import (
    changes_groups,
    methods_called,
    model_expressions,
    models_of,
    parameter_owners,
    prefixes_of,
)
from codemods.training.roles import objects_of, optimizer_creations, update_calls, uses_of_origins

NAME = "parameters-replaced-after-optimizer"
_OVERWRITE = "set_overwrite_module_params_on_conversion"
_SWAP = "set_swap_module_params_on_conversion"
_MESSAGE = "This gives the model new parameters, so the optimizer made earlier trains nothing."


def _subjects(program: Program) -> list[ast.Call]:
    """The optimizers in files that replace a model's parameters or make such a model."""
    if _calls_enabling(program, _SWAP):
        return []
    files = {file_of(flag) for flag in _calls_enabling(program, _OVERWRITE)}
    for file in program.snapshot.files_mentioning(".to_empty(", "assign=True", "assign=(True"):
        for call in filter(None, map(call_of, attributes_named([file], "to_empty", "load_state_dict"))):
            model = receiver(call, "to_empty" if argument(call, 2, "assign") is None else "load_state_dict")
            if model:
                made = (origin for origin in program.values.objects(model) if isinstance(origin, ast.Call))
                files |= {file, *map(file_of, made)}
    return [call for call in optimizer_creations(program) if file_of(call) in files] if files else []


def _calls_enabling(program: Program, flag: str) -> list[ast.Call]:
    calls = map(call_of, program.reads_of({f"torch.__future__.{flag}"}, (flag,)))
    return [call for call in calls if call and is_true(argument(call, 0, "value"))]


def _inspect(program: Program, optimizer: ast.Call) -> Iterator[Finding]:
    models = models_of(program, optimizer)
    instances = objects_of(program.instances, model_expressions(program, optimizer))
    uses = (use for use in uses_of_origins(program, models) if instances & program.instances.objects(use))
    calls = [call for call in methods_called(uses) if _replaces_parameters(program, call, models)]
    if not calls:
        return
    updates = update_calls(program, optimizer)

    def renews(node: ast.AST) -> bool:
        return changes_groups(node) or node in models or node in optimizer_creations(program)

    def may_renew(node: ast.AST) -> bool:
        return renews(node) or (isinstance(node, ast.If) and any(map(renews, executed(node))))

    try:
        reached = runs_after(
            program, optimizer, wanted=calls.__contains__, until=lambda n: renews(n) or n in calls
        )
        late = [
            v.node
            for v in reached
            if nodes_after(program, v.node, wanted=updates.__contains__, until=may_renew)
        ]
    except CannotFix:
        return
    for call in calls:
        if call in late and not is_updated_otherwise(program, _later_uses(program, call)):
            yield Finding.planned(NAME, call, _MESSAGE, partial(_fix, program, optimizer, call, models))


def _later_uses(program: Program, call: ast.Call) -> list[ast.AST]:
    """Where the model and its new parameters end up."""
    return weight_uses(program, statement_of(call), ast.unparse(receiver_of(call)))


def _replaces_parameters(program: Program, call: ast.Call, models: set[Origin]) -> bool:
    if receiver(call, "load_state_dict"):
        return is_true(argument(call, 2, "assign")) and not program.calls.links(call)
    if receiver(call, "to_empty"):  # between real devices it keeps the Parameter objects
        return _is_on_meta(program, models)
    if moved_by(program, call) or receiver(call, *CASTS):
        flags = _calls_enabling(program, _OVERWRITE)
        return any(nodes_after(program, f, wanted=lambda n: n is call, until=_sets_overwrite) for f in flags)
    return False


def _sets_overwrite(node: ast.AST) -> bool:
    return isinstance(node, ast.Call) and last_name(node) == _OVERWRITE


def _is_on_meta(program: Program, models: set[Origin]) -> bool:
    """Whether one of the models may be made on the meta device, or moved there."""
    return any(
        last_name(node) == "init_empty_weights" or (isinstance(node, ast.Constant) and node.value == "meta")
        for model in models
        if isinstance(model, ast.Call)
        for node in backward_slice(program, *_device_choices(program, model))
    )


def _device_choices(program: Program, model: ast.Call) -> Iterator[ast.expr]:
    """The expressions that may name the model's device: context managers, keywords and moves."""
    for statement in enclosing_statements(model):
        if isinstance(statement, ast.With):
            yield from (item.context_expr for item in statement.items)
    yield from (given.value for given in model.keywords)
    for call in methods_called(uses_of_origins(program, [model])):
        if last_name(call) == "to" and (device := argument(call, 0, "device")):
            yield device


def _fix(program: Program, optimizer: ast.Call, call: ast.Call, models: set[Origin]) -> Fix:
    require_no_other_updater(program, optimizer, _later_uses(program, call))
    with suppress(CannotFix):
        model = ast.unparse(prefixes_of(receiver_of(call))[-1])
        plan = postpone(program, optimizer, statement_of(optimizer), statement_of(call), model)
        may_select_others = any(program.calls.runs(statement, sets_flag) for statement in plan.crossed)
        if parameter_owners(program, optimizer) and not may_select_others:
            return Fix("Make the optimizer after the parameters are replaced", plan.moves)
    assign = argument(call, 2, "assign") if receiver(call, "load_state_dict") else None
    if assign is None or _is_on_meta(program, models):
        raise CannotFix("the optimizer's creation cannot safely be moved; make it after this call")
    dropped = next((keyword for keyword in call.keywords if keyword.value is assign), assign)
    note = "The weights are now copied in, so they keep the model's dtype and device, not the checkpoint's."
    return Fix("Load without `assign=True`", [EditArguments(call, drop=(dropped,))], Grade.REVIEW, [note])


PASS = Pass(NAME, _subjects, _inspect, promises=(Promise.TRAINING,))
