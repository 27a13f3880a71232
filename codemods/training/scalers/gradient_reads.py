"""Finds code that depends on the size of the parameters' gradients."""

import ast
import re
from functools import partial
from typing import TypeGuard

from codemods.analysis.local.definitions import reaching, value_assigned_to
from codemods.analysis.local.scopes import loads, scope_of
from codemods.analysis.local.syntax import (
    Function,
    arguments,
    attribute_on,
    call_of,
    dotted,
    is_load,
    is_none,
    last_name,
    receiver,
    variables_in,
)
from codemods.analysis.memory import remembered
from codemods.analysis.program import Program
from codemods.analysis.project.records import Origin
from codemods.analysis.unseen.hooks import Hook, computes_a_result, hooks_leading_to, hooks_run_by
from codemods.analysis.values.slices import backward_slice
from codemods.source.file import SourceFile, file_of, parent
from codemods.training import catalogue
from codemods.training.models.usage import PARAMETER_METHODS
from codemods.training.roles import is_backward, takes_gradient
from codemods.training.scalers.flat_buffers import reads_flat_buffer

_NOT_READS = catalogue.NO_GRAD | catalogue.names(
    "zero_grad enable_grad requires_grad_ retain_grad grad clip clip_"
)
_NAMES_GRADIENTS = re.compile(r"(?<![Aa]da)(?<![Mm]ad)grad(?![eu]|io|(ient)?_checkpoint|_enabled)")
_NAMES_CLIPPING = re.compile(r"clip(?!_?(model|enc|tok|proc|prep|loss|box|coord))")
_WORKS_ON_VALUES = re.compile(r"(numpy|scipy|cv2|kornia|torch\.autograd)\.|torch\.\w+$")
"""Functions that know nothing of parameters, whatever their names."""
_GRADIENT_WORDS = ("clip", "grad_norm", "gradients(", ".backward(")
_MAKE_A_TENSOR = catalogue.names(
    "zeros zeros_like ones_like empty_like rand_like randn_like new_zeros uniform_ normal_ clamp detach clone"
)
_YIELDS_PARAMETERS = frozenset({*PARAMETER_METHODS, "param_groups", "master_params", "Parameter", "weight"})


def may_read_gradients(program: Program, node: ast.AST) -> bool:
    """Whether the node reads gradients, or may run a hook that does."""
    if is_gradient_read(program, node) or reads_implicitly(program, node):
        return True
    return isinstance(node, ast.Call) and may_run_gradient_hook(program, node, not computes_a_result(node))


@remembered
def may_run_gradient_hook(program: Program, call: ast.Call, by_signature: bool) -> bool:
    """Whether the call may run, as a hook, a function of the project that works on gradients."""
    hooks = partial(_gradient_hooks, program, file_of(call))
    run = hooks_run_by(program, call, hooks, by_signature=by_signature)
    return not all(_is_whole_update(program, hook) for hook in run)


def reads_implicitly(program: Program, node: ast.AST) -> bool:
    """Whether a property or a context manager at the node reads gradients."""
    is_read = partial(is_gradient_read, program)
    return any(program.calls.runs(method, is_read) for method in program.calls.implied_by(node))


@remembered
def _gradient_hooks(program: Program, near: SourceFile) -> list[Hook]:
    """The hooks that may run beside this file, and that read gradients or add to them."""
    if program.budget.is_screening:
        return []
    paths = {*program.snapshot.naming("grad"), *program.snapshot.mentioning(*_GRADIENT_WORDS)}
    return _gradient_hooks_in(
        program, program.index.read_same_program(sorted(paths, key=str), near.tree).found
    )


@remembered
def _gradient_hooks_in(program: Program, files: tuple[SourceFile, ...]) -> list[Hook]:
    sites: list[ast.AST] = []
    for file in files:
        calls = (call for call in file.nodes(ast.Call) if _may_be_gradient_work(call))
        nodes = (*file.attributes.get("grad", ()), *calls)
        sites += (n for n in nodes if is_gradient_read(program, n) or is_torch_backward(program, n))
    return hooks_leading_to(program, sites)


def _may_be_gradient_work(call: ast.Call) -> bool:
    """Whether its name, or one behind an alias, suggests gradients. Spares tracing every call."""
    binders = reaching(call, call.func.id).binders if isinstance(call.func, ast.Name) else ()
    values = filter(None, map(value_assigned_to, binders))
    names = [last_name(call), *(binder.name for binder in binders if isinstance(binder, ast.alias))]
    names += (last_name(node) for value in values for node in variables_in(value))
    return any(word in name for name in names for word in ("grad", "clip", "backward"))


def is_torch_backward(program: Program, node: ast.AST) -> bool:
    """Whether it is a call of `backward` that is not the project's own method."""
    return is_backward(node) and isinstance(node, ast.Call) and not program.calls.is_seen_into(node)


@remembered
def _is_whole_update(program: Program, hook: Hook) -> bool:
    """Whether it has a backward pass and a step of its own, as a program's entry point does."""
    runs = program.calls.runs
    return runs(hook, is_backward) and runs(hook, lambda node: receiver(node, "step"))


def is_gradient_read(program: Program, node: ast.AST) -> bool:
    """Whether it reads a parameter's `.grad` or their flat buffer, or is a library call that is named so."""
    if reads_flat_buffer(program, node):
        return True
    match node:
        case ast.Attribute(attr="grad"):
            return reads_gradient(node) and not _is_input(program, node.value)
        case ast.Call(func=ast.Name(id="getattr"), args=[_, ast.Constant(value="grad"), *_]):
            return True
        case ast.Call() if not program.calls.is_seen_into(node) and not takes_gradient(program, node):
            names = {last_name(node), *(_name_of(program, callee) for callee in program.values.callees(node))}
            if any(map(_names_a_read, names)) and not _WORKS_ON_VALUES.match(program.callee_name(node)):
                return True
            return last_name(node) in ("apply", "map") and any(
                _mentions_grad(program, given) for given in arguments(node)
            )
    return False


def _names_a_read(name: str) -> bool:
    """Not `Adagrad`, `upgrade`, `set_grad_enabled`, or the CLIP model."""
    return name not in _NOT_READS and bool(_NAMES_GRADIENTS.search(name) or _NAMES_CLIPPING.search(name))


def _name_of(program: Program, callee: Origin) -> str:
    """The callee's own name, behind any alias or `partial`."""
    if isinstance(callee, ast.Call) and last_name(callee) == "partial" and callee.args:
        return (program.values.external_name(callee.args[0]) or last_name(callee.args[0])).rpartition(".")[2]
    return str(getattr(callee, "name", "")).rpartition(".")[2]


def _mentions_grad(program: Program, given: ast.expr) -> bool:
    functions = (
        origin for origin in program.values.objects(given) if isinstance(origin, Function | ast.Lambda)
    )
    return any(last_name(node) == "grad" for function in functions for node in ast.walk(function))


def reads_input_gradient(program: Program, node: ast.AST) -> bool:
    """Whether it reads the `.grad` of a tensor that is no parameter."""
    return reads_gradient(node) and _is_input(program, node.value)


def reads_gradient(grad: ast.AST) -> TypeGuard[ast.Attribute]:
    """Whether it is a use of `.grad` other than to reset it or to ask whether it exists."""
    if not isinstance(grad, ast.Attribute) or grad.attr != "grad":
        return False
    above = parent(grad)
    is_reset = not is_load(grad) and is_none(value_assigned_to(grad))
    is_tested = isinstance(above, ast.Compare) and is_none(above.comparators[0])
    is_zeroed = last_name(attribute_on(grad)) == "zero_"
    return not (is_reset or is_tested or is_zeroed or call_of(grad))


def _is_input(program: Program, tensor: ast.expr) -> bool:
    """Whether the tensor is no parameter, and has `requires_grad` set by hand. apex left those scaled too."""
    variable = dotted(tensor)
    if variable is None:
        return False
    sources = backward_slice(program, tensor, opaque=lambda node: isinstance(node, ast.arg))
    if not _YIELDS_PARAMETERS.isdisjoint(map(last_name, sources)) and not _is_scratch_tensor(tensor):
        return False
    asked = (attribute_on(node) for node in variables_in(scope_of(tensor)) if dotted(node) == variable)
    return any(map(_asks_for_gradient, (*sources, *asked)))


def _is_scratch_tensor(tensor: ast.expr) -> bool:
    """Whether it is a local variable for a newly computed tensor, which no optimizer can get hold of."""
    if not isinstance(tensor, ast.Name):
        return False
    found = reaching(tensor, tensor.id)
    values = [value_assigned_to(binder) for binder in found.binders]
    is_new = all(isinstance(value, ast.BinOp) or last_name(value) in _MAKE_A_TENSOR for value in values)
    holders = [parent(read) for read in loads(tensor.id, scope_of(tensor))]
    keys = (key for holder in holders if isinstance(holder, ast.Dict) for key in holder.keys)
    is_kept = any(isinstance(holder, ast.List | ast.Tuple | ast.Assign) for holder in holders) or any(
        getattr(key, "value", "params") == "params" for key in keys
    )
    return bool(values) and is_new and not is_kept


def may_be_no_parameter(program: Program, node: ast.AST) -> bool:
    """Whether it is the `.grad` of a tensor that is not seen to come from a model or an optimizer."""
    return isinstance(node, ast.Attribute) and _YIELDS_PARAMETERS.isdisjoint(
        map(last_name, backward_slice(program, node.value))
    )


def _asks_for_gradient(node: ast.AST | None) -> bool:
    if isinstance(node, ast.Attribute):
        return node.attr == "requires_grad_" or (node.attr == "requires_grad" and not is_load(node))
    return isinstance(node, ast.keyword) and node.arg == "requires_grad"
