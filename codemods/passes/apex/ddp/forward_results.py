"""What torch's DistributedDataParallel can tell from a module's result about the parameters in use."""

import ast
from collections.abc import Collection, Iterable

from codemods.passes.apex.ddp.wrapped import ADD_PARTS, methods_in, origins_of_all, stored_value
from codemods.passes.apex.layers import methods_run_for
from codemods.queries import (
    Origin,
    Program,
    arguments,
    backward_slice,
    decorator_names,
    executed,
    is_load,
    last_name,
    reachable,
    returned_values,
)

_OPAQUE = ("torch.distributions.", "types.SimpleNamespace", "argparse.Namespace")
_CHOICES = (ast.If, ast.IfExp, ast.While, ast.Try, ast.Match, ast.BoolOp)
_PICKED_FROM = ("ModuleList", "ModuleDict", "ParameterList", "ParameterDict")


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
    for node in (node for method in methods_in(program.classes.lineage(cls)) for node in executed(method)):
        if last_name(node) in ADD_PARTS:
            return False
        if isinstance(node, ast.Attribute) and not is_load(node):
            value = stored_value(node)
            if value is None or not _is_wholly_used(program, value, node.attr in {*used, *besides}, depth):
                return False
    return True


def _is_wholly_used(program: Program, part: ast.AST, is_read: bool, depth: int) -> bool:
    for origin in program.values.origins(part):
        if isinstance(origin, ast.Constant):
            continue
        if not is_read or not isinstance(origin, ast.Call) or last_name(origin) in _PICKED_FROM:
            return False
        if classes := program.classes.made_by(origin):
            is_used = all(uses_every_part(program, cls, depth=depth + 1) for cls in classes)
        elif last_name(origin) == "Sequential":
            is_used = all(_is_wholly_used(program, layer, True, depth) for layer in origin.args)
        else:
            is_used = program.callee_name(origin).startswith("torch.")
        if not is_used:
            return False
    return True
