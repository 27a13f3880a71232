"""The steps of optimizers, and the code that fills or clears their gradients."""

import ast
import re

from codemods.analysis.local.definitions import assigned_value, reaching
from codemods.analysis.local.scopes import class_of_self, scope_of
from codemods.analysis.local.syntax import (
    Function,
    argument,
    arguments,
    call_of,
    call_taking,
    dotted,
    executed,
    is_load,
    last_name,
    position,
    receiver,
    same_code,
    statement_of,
)
from codemods.analysis.memory import remembered
from codemods.analysis.program import Program
from codemods.analysis.project.modules import External
from codemods.analysis.project.records import Origin
from codemods.analysis.project.references import attributes_named
from codemods.analysis.unseen.hooks import computes_a_result
from codemods.analysis.unseen.unknown_code import is_unresolved, root_of
from codemods.source.file import SourceFile, file_of, parent
from codemods.training import catalogue
from codemods.training.models.usage import layers_given_to, may_be_layer, parameter_owners, prefixes_of
from codemods.training.roles import Update, holds_only, is_optimizer, objects_of, scheduler_kind

_NAMES_OPTIMIZER = re.compile(r"(?i:optimi[sz]er|(?<![a-z])opt(im)?s?(?![a-z]))|(?<![a-z])opt(im)?[A-Z]")
_NEAR_A_STEP = re.compile(rb"backward|[oO][pP][tT](?!io)")
"""It is in every file that has `backward`, or a name that `_NAMES_OPTIMIZER` finds."""
_NAMES_SCHEDULER = re.compile(r"(?i)sched|decay|warm|(?<![a-z])lr(?![a-z])")
_NAMES_ZEROING = re.compile(r"(?i)(zero|clear|reset|free|release)_?(\w+_)?grad|grad\w*_(zero|clear|reset)")
_OTHER_RULES = catalogue.names(
    "deepspeed colossalai paddle jittor mxnet megengine mindspore tensorflow keras"
)
"""The optimizers of these libraries clear their own gradients, or have no `zero_grad`."""
STEP_METHODS = ("step", "step_and_update_lr")
"""The second is that of the much copied `ScheduledOptim`."""
_TIMM_SCALER_NAMES = ("NativeScaler", "ApexScaler")
_TIMM_SCALERS = frozenset(
    f"{module}.{name}" for module in ("timm.utils", "timm.utils.cuda") for name in _TIMM_SCALER_NAMES
)
_OVERWRITES = ("zero_", "fill_", "copy_", "_foreach_zero_", "zeros_")


def step_calls(program: Program) -> list[ast.Call]:
    """The calls that are spelt like an optimizer's step, or are named `step` near a backward pass."""
    snapshot, methods = program.snapshot, (*STEP_METHODS, "optimizer_step")
    paths = snapshot.mentioning(*(f".{name}(" for name in methods))
    near = filter(None, (snapshot.file(path) for path in paths if snapshot.matches(path, _NEAR_A_STEP)))
    steps = sorted(filter(None, map(call_of, attributes_named(near, *methods))), key=position)
    has_timm = snapshot.mentions("timm.utils") and snapshot.mentions(*_TIMM_SCALER_NAMES)
    files = snapshot.files_mentioning("scaler(") if has_timm else ()
    return [
        call
        for call in steps
        if "backward" in file_of(call).attributes or _NAMES_OPTIMIZER.search(ast.unparse(call))
    ] + [call for file in files for call in file.nodes(ast.Call) if _calls_a_scaler(call)]


@remembered
def update_at(program: Program, node: ast.AST) -> Update | None:
    """The update, if the node is `optimizer.step()`, `optimizer.step(closure)` or `scaler.step(optimizer)`.

    XLA's `xm.optimizer_step(optimizer)` and timm's `loss_scaler(loss, optimizer)` count too. Where the
    optimizer's trail ends, its name decides.
    """
    if isinstance(node, ast.Call) and (stepped := _stepped_by_library(program, node)):
        return Update(node, stepped) if _may_be_optimizer(program, stepped) else None
    owner = receiver(node, *STEP_METHODS)
    if owner is None or not isinstance(node, ast.Call):
        return None
    given = argument(node, 0, "optimizer")
    if given and _may_be_optimizer(program, given):
        is_scaler = any("scaler" in last_name(n).lower() for n in (owner, *program.values.nodes(owner)))
        return Update(node, given) if is_scaler else None
    is_plain = not arguments(node) or closures_of(program, node)
    return Update(node, owner) if is_plain and _may_be_optimizer(program, owner) else None


def _stepped_by_library(program: Program, call: ast.Call) -> ast.expr | None:
    if last_name(receiver(call, "optimizer_step")) == "xm":
        return argument(call, 0, "optimizer")
    if _calls_a_scaler(call) and not argument(call, 6, "need_update"):
        makers = {program.callee_name(made) for made in program.values.objects(call.func)}
        return argument(call, 1, "optimizer") if makers and makers <= _TIMM_SCALERS else None
    return None


def _calls_a_scaler(call: ast.Call) -> bool:
    return (
        last_name(call).endswith("scaler")
        and "loss" in last_name(argument(call, 0, "loss")).lower()
        and bool(argument(call, 1, "optimizer"))
    )


def closures_of(program: Program, step: ast.Call) -> list[Function | ast.Lambda]:
    """The functions that the step is given to compute the loss."""
    given = (origin for node in arguments(step) for origin in program.values.nodes(node))
    return [origin for origin in given if isinstance(origin, Function | ast.Lambda)]


def _may_be_optimizer(program: Program, node: ast.expr) -> bool:
    held = program.values.objects(node)
    # A wrapper that only an option puts on stands in for the plain optimizer, and so has its methods.
    is_optional = any(is_optimizer(program, origin) for origin in held)
    if not all(_may_have_zero_grad(program, origin, is_optional) for origin in held):
        return False
    name = ast.unparse(node) if isinstance(node, ast.Subscript) else last_name(node)
    is_named = bool(_NAMES_OPTIMIZER.search(name)) and not _NAMES_SCHEDULER.search(name)
    return is_named or any(is_optimizer(program, origin) for origin in held)


def _may_have_zero_grad(program: Program, origin: Origin, trusts_wrappers: bool) -> bool:
    if is_optimizer(program, origin):
        return True
    if classes := program.classes.of_instance(origin):
        return all(program.classes.lookup(cls, "zero_grad") for cls in classes)
    root = root_of(origin)
    if isinstance(origin, ast.Call) and is_unresolved(program, origin):
        # An unknown wrapper may zero in its step, and may offer no more than that.
        if any(holds_only(program, given, is_optimizer) for given in arguments(origin)):
            return trusts_wrappers
    library = root.name if isinstance(root, External) else program.callee_name(root)
    return library.partition(".")[0] not in _OTHER_RULES and not scheduler_kind(program, origin)


def is_of_other_framework(node: ast.AST) -> bool:
    """Whether its file imports a framework with other rules, and not torch."""
    packages = _packages_of(file_of(node))
    return "torch" not in packages and not packages.isdisjoint(_OTHER_RULES)


def _packages_of(file: SourceFile) -> set[str]:
    imports = file.nodes(ast.Import, ast.ImportFrom)
    modules = (getattr(each, "module", None) or alias.name for each in imports for alias in each.names)
    return {module.partition(".")[0] for module in modules}


def is_backward_pass(node: ast.AST) -> bool:
    """Whether it is `x.backward(...)`, Lightning's `manual_backward`, or a library's call that runs one."""
    if not isinstance(node, ast.Call):
        return False
    if owner := receiver(node, "training_step"):  # as inherited from transformers' Trainer
        cls = class_of_self(owner)
        is_own = any(f.name == "training_step" for f in file_of(node).nodes(ast.FunctionDef))
        return bool(cls and not is_own and "transformers" in _packages_of(file_of(node)))
    return receiver(node, "backward", "manual_backward") is not None or _calls_a_scaler(node)


def hands_out_model(program: Program, node: ast.AST) -> bool:
    """Whether it gives a model to unknown code to work on, which may fill or clear its gradients."""
    return (
        isinstance(node, ast.Call)
        and not computes_a_result(node)
        and any(may_be_layer(program, given) for given in arguments(node) if dotted(given))
        and is_unresolved(program, node)
    )


def may_clear(node: ast.AST) -> bool:
    """Whether the node may reset or overwrite some gradients, in any spelling."""
    match node:
        case ast.Attribute(attr="grad" | "_grad"):
            return _is_overwritten(node)
        case ast.Attribute(attr=name) | ast.Name(id=name) | ast.keyword(arg=str(name)):
            if name in _OVERWRITES:
                return any(map(_may_be_gradient, executed(statement_of(node))))
            return "grad" in name.lower() and bool(_NAMES_ZEROING.search(name))
        case ast.Constant(value="zero_grad"):
            return True
        case ast.Constant(value="grad"):
            return last_name(call_taking(node)) in ("setattr", "delattr")
    return False


def _may_be_gradient(variable: ast.AST) -> bool:
    binders = reaching(variable, variable.id).binders if isinstance(variable, ast.Name) else ()
    values = (source[0] for binder in binders if (source := assigned_value(binder)))
    nodes = (variable, *(node for value in values for node in executed(value)))
    return any(re.match(r"_?(p_|param_)?grad", last_name(node)) for node in nodes)


def _is_overwritten(grad: ast.expr) -> bool:
    above = parent(grad)
    if isinstance(above, ast.Subscript) or last_name(above) == "data":
        return isinstance(above, ast.expr) and _is_overwritten(above)
    match above:
        case ast.Assign(value=value) if not is_load(grad):  # but `p.grad = p.grad / n` only rescales
            inside = executed(value)
            is_zero = any("zero" in last_name(n) or getattr(n, "value", None) == 0 for n in inside)
            return is_zero or "grad" not in map(last_name, inside)
        case ast.AugAssign(value=factor):
            return getattr(factor, "value", None) == 0
        case ast.Attribute(attr="mul_") if call := call_of(above):
            return any(getattr(factor, "value", None) == 0 for factor in call.args)
    return not is_load(grad)


def zeroed_by(node: ast.AST) -> ast.expr | None:
    """`x`, if the node is the `x.zero_grad` of a call."""
    return receiver(call, "zero_grad") if (call := call_of(node)) else None


def is_same_object(program: Program, one: ast.expr, other: ast.expr) -> bool:
    """Whether they are spelt alike in one function, or surely hold one object."""
    if scope_of(one) is scope_of(other) and same_code(one, other):
        return True
    held = program.instances.objects(one)
    return (
        len(held) == 1 and held == program.instances.objects(other) and holds_only(program, one, is_optimizer)
    )


def owners_of(program: Program, optimizer: ast.expr) -> list[ast.expr]:
    """The models whose parameters the optimizer is seen to hold."""
    made = (origin for origin in program.values.nodes(optimizer) if isinstance(origin, ast.Call))
    return [
        owner for call in made if is_optimizer(program, call) for owner in parameter_owners(program, call)
    ]


def is_another_optimizers(program: Program, cleared: ast.expr, update: Update, others: list[Update]) -> bool:
    """Whether `cleared.zero_grad()` serves one of the other updates, and leaves this one's gradients."""
    own = owners_of(program, update.optimizer)
    if is_same_object(program, cleared, update.optimizer):
        return False
    for other in others:
        theirs = owners_of(program, other.optimizer)
        # A function that makes or restores both optimizers merges their trails.
        is_merged = program.values.objects(other.optimizer) == program.values.objects(update.optimizer)
        if is_same_object(program, cleared, other.optimizer):
            return is_merged or not _may_overlap(program, own, theirs)
        ours, their = (objects_of(program.values, models) for models in (own, theirs))
        is_merged |= (
            bool(ours and their)
            and ours.isdisjoint(their)
            and ours | their <= program.values.objects(cleared)
        )
        if is_merged or not own:  # `d_model` goes with `d_optimizer`
            if _words(cleared) & _words(other.optimizer) - _words(update.optimizer):
                return True
        elif any(program.instances.objects(cleared) == program.instances.objects(o) for o in theirs):
            return not _may_overlap(program, own, [cleared])
    return False


def _words(node: ast.expr) -> set[str]:
    words = {word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]|\d+", last_name(node))}
    return words - {"model", "net"}  # which may well hold the other part too


def _may_overlap(program: Program, models: list[ast.expr], others: list[ast.expr]) -> bool:
    """Whether one of the models is seen to be one of the others, to hold it, or to be a part of it."""

    def holds(wholes: list[ast.expr], parts: list[ast.expr]) -> bool:
        held = objects_of(program.instances, wholes)
        held |= {layer for whole in held for layer in layers_given_to(program, whole)}
        return not held.isdisjoint(objects_of(program.instances, (p for n in parts for p in prefixes_of(n))))

    return holds(models, others) or holds(others, models)


def may_share_parameters(program: Program, optimizer: ast.expr, other: ast.expr) -> bool:
    """Whether the two optimizers are seen to take parameters from one model."""
    return _may_overlap(program, owners_of(program, optimizer), owners_of(program, other))
