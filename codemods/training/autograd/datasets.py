"""Datasets whose items may require grad, such as learned labels or distilled images."""

import ast
from collections.abc import Iterable
from functools import partial

from codemods.analysis.local.graphs import reachable
from codemods.analysis.local.scopes import binders
from codemods.analysis.local.syntax import Function, argument, arguments, is_load, last_name
from codemods.analysis.memory import remembered
from codemods.analysis.program import Program
from codemods.analysis.project.records import Origin, Part
from codemods.analysis.values.uses import flow_from
from codemods.training.autograd.flags import flags_on, makes_trainable
from codemods.training.autograd.forwards import runs_model
from codemods.training.autograd.modes import no_grad_around
from codemods.training.roles import objects_of

_ITEM_METHODS = ("__getitem__", "__getitems__", "__iter__", "__next__")
_WITHOUT_HISTORY = frozenset({"detach", "numpy", "tolist", "item", "len"})


def item_methods_of(program: Program, call: ast.Call) -> list[Function]:
    """The methods that return its items, if the call makes an instance of a project class."""
    classes = program.classes.instance_lineage(call)
    members = (member for cls in classes for name in _ITEM_METHODS for member in binders(name, cls))
    return [member for member in members if isinstance(member, Function)]


@remembered
def may_yield_trainable(program: Program, call: ast.Call) -> bool:
    """Whether the loader or dataset that the call makes may yield a tensor that requires grad."""
    # A loader takes only its items and its `collate_fn` into a batch.
    sources = [argument(call, 0, "dataset"), argument(call, None, "collate_fn")]
    return may_be_trainable(program, [call] if item_methods_of(program, call) else sources)


def may_be_trainable(program: Program, values: Iterable[ast.expr | None]) -> bool:
    """Whether one of the values, or its items, may be made from a tensor that requires grad."""
    origins = reachable(objects_of(program.values, values), partial(_sources, program))
    return any(isinstance(origin, ast.Call) and _is_trainable(program, origin) for origin in origins)


def _is_trainable(program: Program, call: ast.Call) -> bool:
    if makes_trainable(call) or (runs_model(program, call) and not no_grad_around(program, call)):
        return True
    if last_name(call) in ("Embedding", "Linear"):
        return True
    # The flag may be set afterwards, on the tensor or on an attribute of the dataset.
    if not (program.callee_name(call).startswith("torch.") or isinstance(call.func, ast.Attribute)):
        return False
    return any(not flag.freezes for use in flow_from(program, call).found for flag in flags_on(use))


def _sources(program: Program, origin: Origin) -> Iterable[Origin]:
    """What the value is made from."""
    nodes: list[ast.AST] = []
    match origin:
        case Part(whole, key):
            return [] if key in ("data", "shape") else [whole]
        case ast.Call() if last_name(origin) in _WITHOUT_HISTORY:
            return []
        case ast.Call() if methods := item_methods_of(program, origin):
            return methods
        case ast.Call(func=func):
            nodes = [*arguments(origin), *([func.value] if isinstance(func, ast.Attribute) else [])]
        case ast.FunctionDef() | ast.Lambda():
            results = (n for n in ast.walk(origin) if isinstance(n, ast.Return | ast.Yield | ast.YieldFrom))
            nodes = [origin.body] if isinstance(origin, ast.Lambda) else [r.value for r in results if r.value]
        case ast.expr():
            nodes = [n for n in ast.iter_child_nodes(origin) if isinstance(n, ast.expr) or is_load(n)]
    return objects_of(program.values, nodes)
