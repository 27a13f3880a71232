"""What torch's DistributedDataParallel can tell from a module's result about the parameters in use."""

import ast
from collections.abc import Collection, Iterator

from codemods.queries import (
    Function,
    Origin,
    Program,
    SourceFile,
    decorator_names,
    executed,
    ingredients,
    is_load,
    last_name,
    parent,
    returned_values,
)
from codemods.training.roles import is_backward

_OPAQUE = ("torch.distributions.", "types.SimpleNamespace", "argparse.Namespace")
_CHOICES = (ast.If, ast.IfExp, ast.While, ast.Try, ast.Match, ast.BoolOp)
_LEAVE_THE_GRAPH = frozenset({"item", "detach", "data", "no_grad", "shape", "size", "device", "dtype"})
_PICKED_FROM = ("ModuleList", "ModuleDict", "ParameterList", "ParameterDict")


def forwards_of(program: Program, classes: Collection[ast.ClassDef]) -> list[Function]:
    found = (m for cls in classes for m in program.classes.declared(program.classes.lineage(cls), "forward"))
    return [method for method in found if isinstance(method, Function)]


def opaque_results(program: Program, forward: Function) -> Iterator[ast.Call]:
    """DDP looks for tensors only in sequences, dicts and dataclasses."""
    values: list[ast.AST] = list(returned_values(forward))
    for value in values:
        for origin in program.values.origins(value):
            if isinstance(origin, ast.Call) and _is_opaque(program, origin):
                yield origin
            else:
                values += [item for item in _items(program, origin) if item not in values]


def _items(program: Program, origin: Origin) -> list[ast.expr]:
    if isinstance(origin, ast.Call):
        is_record = last_name(origin) in ("dict", "OrderedDict") or program.classes.made_by(origin)
        return [*origin.args, *(keyword.value for keyword in origin.keywords)] if is_record else []
    if isinstance(origin, ast.ListComp):
        return [origin.elt]
    return list(origin.values if isinstance(origin, ast.Dict) else getattr(origin, "elts", ()))


def _is_opaque(program: Program, made: ast.Call) -> bool:
    name = program.callee_name(made)
    if name.startswith(_OPAQUE) and last_name(made)[:1].isupper():
        return True
    for cls in program.classes.made_by(made):
        bases = program.classes.external_bases(cls) - {"object", "builtins.object", "abc.ABC"}
        is_record = any("dataclass" in decorator_names(one) for one in program.classes.lineage(cls))
        if not is_record and all(base.startswith(_OPAQUE) for base in bases):
            return True
    return False


def read_for_losses(program: Program, files: Collection[SourceFile]) -> list[ast.Attribute]:
    """The attributes that the files' backward passes may send gradients to."""
    losses = [call for file in files for call in file.nodes(ast.Call) if is_backward(call)]
    found = ingredients(program, *losses, opaque=lambda node: last_name(node) in _LEAVE_THE_GRAPH)
    return [node for node in found if isinstance(node, ast.Attribute) and is_load(node)]


def uses_every_part(
    program: Program, cls: ast.ClassDef, besides: Collection[str] = (), depth: int = 0
) -> bool:
    """Whether each forward pass surely computes its one result from all the parts, but for those named."""
    forwards = forwards_of(program, [cls])
    if program.classes.external_bases(cls) != {"torch.nn.Module"} or len(forwards) != 1 or depth > 5:
        return False
    run = list(program.calls.all_run_by(forwards[0]))
    results = returned_values(forwards[0])
    if any(isinstance(node, _CHOICES) or last_name(node) in ("detach", "no_grad") for node in run):
        return False
    # The loss may pass over one of several results.
    if any(len(_items(program, origin)) > 1 for r in results for origin in program.values.origins(r)):
        return False
    used = {node.attr for node in ingredients(program, *results) if isinstance(node, ast.Attribute)}
    used &= {node.attr for node in run if isinstance(node, ast.Attribute)}
    methods = (m for one in program.classes.lineage(cls) for m in one.body if isinstance(m, Function))
    for node in (node for method in methods for node in executed(method)):
        if last_name(node) in ("add_module", "register_module", "register_parameter", "setattr"):
            return False
        if isinstance(node, ast.Attribute) and not is_load(node):
            value = getattr(parent(node), "value", None)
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
