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
import re
from collections.abc import Iterable, Iterator

from codemods.api import Pass
from codemods.findings import CannotFix, Finding, Fix, Location
from codemods.operations import Replace
from codemods.queries import (
    Function,
    Origin,
    Part,
    Program,
    Sequence,
    SourceFile,
    argument,
    attribute_on,
    call_of,
    call_taking,
    class_of_self,
    code_of,
    file_of,
    flow_from,
    is_load,
    last_name,
    operand,
    parent,
    position,
    receiver,
    root_of,
    runs_after,
    same_code,
    scope_of,
)
from codemods.training import catalogue
from codemods.training.autograd.flags import (
    Flag,
    flags_in,
    is_unconditional,
    iterable_of,
    module_frozen_by,
    module_set_by,
)
from codemods.training.autograd.forwards import is_module, is_trainer, starts_trainer
from codemods.training.autograd.losses import NO_GRAPH_ERROR
from codemods.training.models.usage import PARAMETER_METHODS, whole_model_of, wholes_of
from codemods.training.roles import is_optimizer, updates_of, uses_of

NAME = "parameters-stay-frozen"
_SUBMODULE_LISTS = ("children", "modules", "named_children", "named_modules")
# The parts of torchvision's, timm's and transformers' models that are modules, not parameters.
_KNOWN_PARTS = re.compile(
    r"fc|(pre_)?classifier|(lm_)?heads?|score|pooler|(en|de)coder|features|layers?\d?|blocks"
)
# `x.requires_grad = True`, unless `x` is named like a tensor, where that is the right way.
_UNFREEZES_A_MODULE = re.compile(
    rb"\.[\s\\]*requires_grad(?<!weight\.requires_grad)(?<!bias\.requires_grad)(?<!states\.requires_grad)"
    rb"(?<!param\.requires_grad)[\s\\]*=[\s\\(]*True"
)
_KEEP_FROZEN = catalogue.SELF_RETURNING_METHODS | catalogue.names(
    "parameters named_parameters zero_grad state_dict load_state_dict save_pretrained forward"
)


def _subjects(program: Program) -> list[Flag]:
    snapshot = program.snapshot
    training = set(snapshot.mentioning("optim.", "optim import", "AdamW(", "Trainer("))
    setting = snapshot.mentioning(".requires_grad =", ".requires_grad_(False)")
    paths = [
        path for path in setting if path in training or _UNFREEZES_A_MODULE.search(snapshot.contents[path])
    ]
    return [flag for path in paths if (file := snapshot.file(path)) for flag in flags_in(file)]


def _inspect(program: Program, flag: Flag) -> Iterator[Finding]:
    if flag.value and isinstance(flag.node, ast.Assign):
        modules = _modules_meant(program, flag.subject)
        is_frozen = any(_is_left_frozen(program, flag, module) for module in modules)
        if is_frozen and not _is_read_by_project(program, flag.subject):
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


def _modules_meant(program: Program, subject: ast.expr) -> list[ast.expr]:
    """The subject if it is a module; for a loop's variable, the modules that it is or lies in."""
    is_tensor_name = not _UNFREEZES_A_MODULE.search(f"{last_name(subject)}.requires_grad = True".encode())
    if is_tensor_name or _has_own_flag(program, subject):
        return []
    items = iterable_of(subject)
    if items and (owner := receiver(items, *_SUBMODULE_LISTS)):
        return [owner]
    if _holds_modules(program, subject):
        return [subject, *(items.elts if isinstance(items, Sequence) else [items] if items else [])]
    if items and not any("Parameter" in program.callee_name(o) for o in program.values.objects(items)):
        return [items] if _holds_modules(program, items) else []
    return []


def _has_own_flag(program: Program, subject: ast.expr) -> bool:
    """Whether `requires_grad` is an ordinary attribute of it: one that its class defines or its file reads."""
    classes = [cls for origin in program.values.objects(subject) for cls in program.classes.behind(origin)]
    if any(
        program.classes.declared([cls], "requires_grad") or program.classes.stores(cls, "requires_grad")
        for cls in classes
    ):
        return True
    return any(same_code(read, subject) for read in _flag_reads(file_of(subject)))


def _flag_reads(file: SourceFile) -> list[ast.expr]:
    """`x`, for each read of `x.requires_grad`."""
    return [read.value for read in file.attributes.get("requires_grad", ()) if is_load(read)]


def _is_read_by_project(program: Program, subject: ast.expr) -> bool:
    """Whether code that may get the module reads `requires_grad` on modules, as a flag of its own."""
    held = _objects_in(program, wholes_of(subject))
    uses = uses_of(program, held)
    given = (call.args[0] for use in uses if (call := call_of(attribute_on(use))) and call.args)
    visitors = {origin for origin in _objects_in(program, given) if isinstance(origin, Function | ast.Lambda)}
    run = program.calls.functions_run_by(scope_of(subject))
    files = {*_files_of(program, held), *map(file_of, (subject, *uses, *visitors, *run))}

    def may_be_module(node: ast.expr) -> bool:
        if _is_listed_parameter(node):
            return False
        origins = program.values.objects(node)
        # As in `model.apply(visitor)`.
        is_visited = any(isinstance(o, ast.arg) and parent(parent(o) or o) in visitors for o in origins)
        is_listed = any(map(_is_submodule, origins)) or _lists_modules(iterable_of(node))
        return is_visited or is_listed or bool(origins & held) or _holds_modules(program, node)

    for file in files:
        if any(map(may_be_module, _flag_reads(file))):
            return True
        for key in (constant for constant in file.nodes(ast.Constant) if constant.value == "requires_grad"):
            call = call_taking(key)
            is_on_parameter = call and call.args and _is_listed_parameter(call.args[0])
            if not is_on_parameter and last_name(call) != "setattr" and not isinstance(parent(key), ast.Dict):
                return True
    return False


def _is_listed_parameter(node: ast.expr) -> bool:
    """Whether it is the variable of a loop over `model.parameters()`."""
    items = iterable_of(node)
    return bool(items and receiver(items, *PARAMETER_METHODS))


def _lists_modules(node: object) -> bool:
    return isinstance(node, ast.AST) and any(receiver(part, *_SUBMODULE_LISTS) for part in ast.walk(node))


def _is_submodule(origin: Origin) -> bool:
    while isinstance(origin, Part) and not isinstance(origin.key, str):
        origin = origin.whole
    return _lists_modules(origin)


def _holds_modules(program: Program, node: ast.expr) -> bool:
    origins = program.values.objects(node)
    return bool(origins) and all(_makes_module(program, origin) for origin in origins)


def _makes_module(program: Program, origin: Origin) -> bool:
    if not isinstance(origin, Part):
        return is_module(program, origin)
    if not isinstance(origin.key, str):
        is_sequence = program.callee_name(origin.whole) in ("torch.nn.Sequential", "torch.nn.ModuleList")
        return is_sequence or (isinstance(origin.whole, Part) and _makes_module(program, origin.whole))
    return bool(_KNOWN_PARTS.fullmatch(origin.key)) and is_module(program, root_of(origin))


def _objects_in(program: Program, nodes: Iterable[ast.expr]) -> set[Origin]:
    return {origin for node in nodes for origin in program.values.objects(node)}


def _files_of(program: Program, origins: set[Origin]) -> set[SourceFile]:
    """The files that make the objects or define their classes."""
    classes = (cls for origin in origins for cls in program.classes.behind(origin))
    return {file_of(node) for node in (*origins, *classes) if isinstance(node, ast.AST)}


def _is_left_frozen(program: Program, flag: Flag, subject: ast.expr) -> bool:
    """Whether it, or a model that it is part of, is frozen somewhere, and is not unfrozen properly too."""
    wholes = wholes_of(subject)
    wholes += [owner for owner in [getattr(wholes[-1], "value", None)] if owner and class_of_self(owner)]
    held = _objects_in(program, wholes)
    held |= {origin.whole for origin in held if isinstance(origin, Part)}
    held |= {o.whole for o in held if isinstance(o, Part)}
    settings = [
        (other, module)
        for file in {file_of(subject), *_files_of(program, held)}
        for other in flags_in(file)
        if (module := module_set_by(other))
        and (
            held & program.values.objects(module)
            or (class_of_self(module) and class_of_self(module) is class_of_self(wholes[-1]))
        )
    ]
    is_unfrozen = any(
        not o.freezes and scope_of(o.node) is scope_of(subject) and same_code(m, flag.subject)
        for o, m in settings
    )
    return not is_unfrozen and any(other.freezes for other, _ in settings)


def _is_trained_frozen(program: Program, flag: Flag, model: ast.expr) -> bool:
    """Whether training follows the flag, with nothing in the model unfrozen or added."""
    if _may_unfreeze(file_of(model)) or not isinstance(model, ast.Name):
        return False
    origins = program.instances.objects(model)
    made = next(iter(origins)) if len(origins) == 1 else None
    scope = scope_of(model)
    if not isinstance(made, ast.Call) or not is_module(program, made):
        return False
    flow = flow_from(program, made)
    files = {*_files_of(program, origins), *map(file_of, flow.found)}
    if flow.gaps or any(map(_may_unfreeze, files)):
        return False
    if isinstance(scope, Function) and scope is not scope_of(made):
        if not all(is_unconditional(link.call) for link in program.calls.callers(scope).found):
            return False
    if not all(_keeps_frozen(program, use, flag) for use in flow.found):
        return False
    calls = (call for file in files for call in file.nodes(ast.Call))
    optimizers = [
        c
        for c in calls
        if argument(c, 0, "params") and is_optimizer(program, c) and whole_model_of(program, c) == origins
    ]
    updates = {update.call for update in updates_of(program, optimizers)}
    trainers = {
        call for use in flow.found if (call := call_taking(use)) and argument(call, 0, "model") is use
    }

    def trains(node: ast.AST) -> bool:
        trainer = receiver(node, "train") if starts_trainer(program, node) else None
        return node in updates or bool(trainer and trainers & program.values.objects(trainer))

    try:
        return bool(updates or trainers) and bool(runs_after(program, flag.node, wanted=trains, until=trains))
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


PASS = Pass(NAME, _subjects, _inspect, errors=(NO_GRAPH_ERROR, r"optimizer got an empty parameter list"))
