"""The parameters that should train are frozen.

Symptom
    `RuntimeError: element 0 of tensors does not require grad and does not have a grad_fn`, or
    `ValueError: optimizer got an empty parameter list`. None if other parameters do train.

Cause
    A module has no `requires_grad`. Assigning it adds an attribute that nothing reads; the method
    `requires_grad_` is what reaches the parameters.

Example
    ```diff
     import torchvision

     model = torchvision.models.resnet18()
     for parameter in model.parameters():
         parameter.requires_grad = False
    -model.fc.requires_grad = True
    +model.fc.requires_grad_(True)
    ```

Withheld
    If the whole model is frozen and nothing says which part should train. That is not reported if layers
    are added afterwards, or if the model goes to code that may add or unfreeze some.
    Nor is a `requires_grad` that the project itself looks for on its modules.

Reference
    https://pytorch.org/docs/stable/notes/autograd.html#setting-requires-grad
"""

import ast
from collections.abc import Iterator

from codemods.api import Pass
from codemods.findings import CannotFix, Finding, Fix, Location, Promise
from codemods.operations import Replace
from codemods.passes.gradients.module_flags import UNFREEZES_A_MODULE, fails_to_unfreeze, files_defining
from codemods.queries import (
    Program,
    SourceFile,
    argument,
    attribute_on,
    call_of,
    call_sites,
    call_taking,
    code_of,
    file_of,
    flow_from,
    last_name,
    nodes_after,
    nodes_in,
    operand,
    position,
    receiver,
    scope_of,
)
from codemods.training import catalogue
from codemods.training.autograd.flags import Flag, flags_in, is_unconditional, module_frozen_by
from codemods.training.autograd.forwards import is_module, is_trainer, starts_trainer
from codemods.training.autograd.losses import NO_GRAPH_ERROR
from codemods.training.models.usage import whole_model_of
from codemods.training.roles import is_optimizer, update_calls

NAME = "parameters-stay-frozen"
_KEEP_FROZEN = catalogue.SELF_RETURNING_METHODS | catalogue.names(
    "parameters named_parameters zero_grad state_dict load_state_dict save_pretrained forward"
)


def _subjects(program: Program) -> list[Flag]:
    snapshot = program.snapshot
    training = set(snapshot.mentioning("optim.", "optim import", "AdamW(", "Trainer("))
    setting = snapshot.mentioning(".requires_grad =", ".requires_grad_(False)")
    paths = [path for path in setting if path in training or snapshot.matches(path, UNFREEZES_A_MODULE)]
    return [flag for path in paths if (file := snapshot.file(path)) for flag in flags_in(file)]


def _inspect(program: Program, flag: Flag) -> Iterator[Finding]:
    if flag.value and isinstance(flag.node, ast.Assign):
        if fails_to_unfreeze(program, flag):
            message = "Assigning `requires_grad` on a module unfreezes none of its parameters."
            yield Finding.planned(NAME, flag.node, message, lambda: _fix(flag))
    elif (model := module_frozen_by(flag)) and _is_trained_frozen(program, flag, model):
        message = f"Every parameter of `{code_of(model)}` is frozen when it is trained."
        reason = "nothing says which part should train; call `requires_grad_(True)` on it"
        yield Finding(NAME, Location.of(flag.node), message, reason=reason)


def _fix(flag: Flag) -> Fix:
    if len(getattr(flag.node, "targets", ())) > 1:
        raise CannotFix("it sets several things at once; call `requires_grad_(True)` on each module")
    code = f"{operand(flag.subject)}.requires_grad_(True)"
    return Fix("Call `requires_grad_(True)`", [Replace(flag.node, code)])


def _is_trained_frozen(program: Program, flag: Flag, model: ast.expr) -> bool:
    """Whether training follows the flag, with nothing in the model unfrozen or added."""
    if _may_unfreeze(file_of(model)) or not isinstance(model, ast.Name):
        return False
    origins = program.instances.objects(model)
    made = next(iter(origins)) if len(origins) == 1 else None
    if not isinstance(made, ast.Call) or not is_module(program, made):
        return False
    flow = flow_from(program, made)
    files = {*files_defining(program, origins), *map(file_of, flow.found)}
    if flow.gaps or any(map(_may_unfreeze, files)):
        return False
    if scope_of(model) is not scope_of(made) and not all(map(is_unconditional, call_sites(program, model))):
        return False
    if not all(_keeps_frozen(program, use, flag) for use in flow.found):
        return False
    calls = (call for call in nodes_in(files, ast.Call) if argument(call, 0, "params"))
    optimizers = [c for c in calls if is_optimizer(program, c) and whole_model_of(program, c) == origins]
    updates = update_calls(program, *optimizers)
    trainers = {
        call for use in flow.found if (call := call_taking(use)) and argument(call, 0, "model") is use
    }

    def trains(node: ast.AST) -> bool:
        trainer = receiver(node, "train") if starts_trainer(program, node) else None
        return node in updates or bool(trainer and trainers & program.values.objects(trainer))

    try:
        return bool(updates or trainers) and bool(
            nodes_after(program, flag.node, wanted=trains, until=trains)
        )
    except CannotFix:
        return False


def _may_unfreeze(file: SourceFile) -> bool:
    return not all(flag.freezes for flag in flags_in(file))


def _keeps_frozen(program: Program, use: ast.expr, flag: Flag) -> bool:
    """Whether the use adds nothing that trains, unlike `model.fc = ...` or `get_peft_model(model)`."""
    if scope_of(use) is scope_of(flag.node) and position(use) < position(flag.node):
        return True
    if call := call_taking(use):
        is_plain_trainer = is_trainer(program, call) and not argument(call, None, "peft_config")
        return is_plain_trainer or last_name(call) == "print"
    return bool(call_of(use)) or (last_name(attribute_on(use)) in _KEEP_FROZEN)


PASS = Pass(
    NAME,
    _subjects,
    _inspect,
    errors=(NO_GRAPH_ERROR, r"optimizer got an empty parameter list"),
    promises=(Promise.TRAINING,),
)
