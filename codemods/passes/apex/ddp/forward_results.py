"""What torch's DistributedDataParallel can tell from a module's result about the parameters in use."""

import ast
import re
from collections.abc import Collection, Iterable

from codemods.passes.apex.ddp.wrapped import ADD_PARTS, origins_of_all, stored_value
from codemods.passes.apex.layers import methods_in, methods_run_for
from codemods.queries import (
    Origin,
    Program,
    arguments,
    backward_slice,
    call_of,
    decorator_names,
    executed,
    is_load,
    last_name,
    reachable,
    returned_values,
)
from codemods.training.models.usage import may_be_layer

_OPAQUE = ("torch.distributions.", "types.SimpleNamespace", "argparse.Namespace")
_CHOICES = (ast.If, ast.IfExp, ast.While, ast.Try, ast.Match, ast.BoolOp)
_PICKED_FROM = ("ModuleList", "ModuleDict", "ParameterList", "ParameterDict")
_USED_WHOLE = re.compile(
    r"torch\.(nn\.[A-Z]\w*|(?!load$)[a-z_]+|\w*Tensor)"
    r"|torchvision\.models\.(\w+\.)?(alexnet|vgg|(wide_)?resne|densenet|mobilenet|efficientnet|convnext)\w*"
)
"""What makes a tensor, or a library's module that runs all its layers when it is called."""


def opaque_results(program: Program, classes: Iterable[ast.ClassDef]) -> list[ast.Call]:
    """The objects that `forward` returns, and in which DDP would find no tensors.

    It looks only into sequences, dicts and dataclasses.
    """

    def contents(origin: Origin) -> list[Origin]:
        return [] if _is_opaque(program, origin) else origins_of_all(program, _items(program, origin))

    results = (
        origins_of_all(program, returned_values(f)) for f in methods_run_for(program, classes, "forward")
    )
    found = (origin for origins in results for origin in reachable(origins, contents))
    return [origin for origin in found if isinstance(origin, ast.Call) and _is_opaque(program, origin)]


def _items(program: Program, origin: Origin) -> list[ast.expr]:
    if isinstance(origin, ast.Call):
        is_record = last_name(origin) in ("dict", "OrderedDict") or program.classes.made_by(origin)
        return arguments(origin) if is_record else []
    if isinstance(origin, ast.ListComp):
        return [origin.elt]
    return list(origin.values if isinstance(origin, ast.Dict) else getattr(origin, "elts", ()))


def _is_opaque(program: Program, made: Origin) -> bool:
    if not isinstance(made, ast.Call):
        return False
    if program.callee_name(made).startswith(_OPAQUE) and last_name(made)[:1].isupper():
        return True
    for cls in program.classes.made_by(made):
        is_record = any("dataclass" in decorator_names(one) for one in program.classes.lineage(cls))
        if not is_record and all(base.startswith(_OPAQUE) for base in program.classes.external_bases(cls)):
            return True
    return False


def uses_every_part(
    program: Program, cls: ast.ClassDef, besides: Collection[str] = (), depth: int = 0
) -> bool:
    """Whether each forward pass surely computes its one result from all the parts, but for those named."""
    forwards = methods_run_for(program, [cls], "forward")
    if program.classes.external_bases(cls) != {"torch.nn.Module"} or len(forwards) != 1 or depth > 5:
        return False
    run = list(program.calls.all_run_by(forwards[0]))
    results = returned_values(forwards[0])
    if any(isinstance(node, _CHOICES) or last_name(node) in ("detach", "no_grad") for node in run):
        return False
    # The loss may pass over one of several results.
    if any(len(_items(program, origin)) > 1 for origin in origins_of_all(program, results)):
        return False
    used = {node.attr for node in backward_slice(program, *results) if isinstance(node, ast.Attribute)}
    used &= {node.attr for node in run if isinstance(node, ast.Attribute)}
    called = {node.attr for node in run if isinstance(node, ast.Attribute) and call_of(node)}
    for node in (node for method in methods_in(program.classes.lineage(cls)) for node in executed(method)):
        if last_name(node) in ADD_PARTS:
            return False
        if isinstance(node, ast.Attribute) and not is_load(node):
            value = stored_value(node)
            if value is None:
                return False
            # A layer that is only gone through or looked into may run in part.
            is_whole = (
                node.attr in called or last_name(value) == "Parameter" or not may_be_layer(program, value)
            )
            if not is_wholly_used(
                program, value, node.attr in besides or (node.attr in used and is_whole), depth
            ):
                return False
    return True


def is_wholly_used(program: Program, part: ast.AST, is_read: bool = True, depth: int = 0) -> bool:
    """Whether all the parameters of this module, or of this part of one, surely get a gradient."""
    for origin in program.values.origins(part):
        if isinstance(origin, ast.Constant):
            continue
        if not is_read or not isinstance(origin, ast.Call) or last_name(origin) in _PICKED_FROM:
            return False
        if classes := program.classes.made_by(origin):
            is_used = all(uses_every_part(program, cls, depth=depth + 1) for cls in classes)
        elif last_name(origin) == "Sequential":
            is_used = all(is_wholly_used(program, layer, True, depth) for layer in origin.args)
        else:
            is_used = bool(_USED_WHOLE.fullmatch(program.callee_name(origin)))
        if not is_used:
            return False
    return True
