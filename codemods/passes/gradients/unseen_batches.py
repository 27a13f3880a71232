"""Tells whether a cut may be meant, since the batch that a framework hands over holds what trains."""

import ast
from collections.abc import Iterator, Mapping

from codemods.queries import (
    Function,
    Program,
    arguments,
    calls_of,
    class_of_method,
    class_of_self,
    executed,
    file_of,
    is_load,
    keywords_named,
    last_name,
    scope_of,
)
from codemods.training.autograd.datasets import may_be_trainable, may_yield_trainable
from codemods.training.autograd.flags import makes_trainable
from codemods.training.autograd.operators import BATCH_PARAMETERS, LOADERS
from codemods.training.autograd.traces import Trace
from codemods.training.models.usage import is_layer, parameter_owners, parameter_sources
from codemods.training.roles import is_loss_call, optimizer_creations


def may_be_a_target(program: Program, visited: Mapping[ast.AST, Trace]) -> bool:
    """Whether what is cut off is combined with data from a framework's batch, which may be the one to learn.

    The signs are data in the prediction's place, a weight that the hook does not use, and trainable items.
    """
    scopes = ((scope_of(node), node.arg) for node in visited if isinstance(node, ast.arg))
    hooks = [f for f, name in scopes if isinstance(f, Function) and BATCH_PARAMETERS.get(f.name) == name]
    meetings = dict(_meetings(visited)) if hooks else {}
    for node, is_data_first in meetings.items():
        is_loss = is_loss_call(program, node) if isinstance(node, ast.Call) else isinstance(node.op, ast.Sub)
        if is_data_first and is_loss:
            return True
    return bool(meetings) and any(
        _has_idle_weights(program, hook) or _has_trainable_data(program, hook) for hook in hooks
    )


def _meetings(visited: Mapping[ast.AST, Trace]) -> Iterator[tuple[ast.BinOp | ast.Call, bool]]:
    """The operations on a cut value and on data, each with whether the data comes first."""
    for node in visited:
        match node:
            case ast.BinOp(left=left, right=right):
                operands = [left, right]
            case ast.Call(func=func):
                operands = [*([func.value] if isinstance(func, ast.Attribute) else []), *arguments(node)]
            case _:
                continue
        traces = [visited[operand] for operand in operands if operand in visited]
        is_data = [not trace.cuts for trace in traces if trace.cuts or not trace.may_be_plain]
        if any(is_data) and not all(is_data):
            yield node, is_data[0]


def _has_idle_weights(program: Program, hook: Function) -> bool:
    """Whether the hook's class or an optimizer has weights that the hook does not compute with."""
    owner = class_of_method(hook)
    lineage = program.classes.lineage(owner) if owner else []
    methods = (hook, *program.classes.declared(lineage, "forward"))
    run = [node for method in methods for node in program.calls.all_run_by(method)]
    used = {origin for node in run if is_load(node) for origin in program.values.objects(node)}
    optimizers = [c for c in optimizer_creations(program) if program.index.runs_with(c, file_of(hook).path)]
    if not all(parameter_owners(program, call) for call in optimizers):
        return True  # it is given bare tensors
    optimized = {node for call in optimizers for node in parameter_sources(program, call)}
    if any(isinstance(n, ast.Call) and makes_trainable(n) and n not in used for n in optimized):
        return True
    nodes = [node for cls in lineage for member in cls.body for node in executed(member)]
    parts = [node for node in nodes if isinstance(node, ast.Attribute) and class_of_self(node.value)]
    read = {part.attr for part in parts if is_load(part) and "dataloader" not in _name_of_scope(part)}

    def may_have_weights(store: ast.Attribute) -> bool:
        return store in optimized or any(
            is_layer(program, origin) or (isinstance(origin, ast.arg) and store.attr not in read)
            for origin in program.values.objects(store)
        )

    in_use = set(map(last_name, run))
    return any(not is_load(part) and part.attr not in in_use and may_have_weights(part) for part in parts)


def _name_of_scope(node: ast.AST) -> str:
    return getattr(scope_of(node), "name", "")


def _has_trainable_data(program: Program, hook: Function) -> bool:
    """Whether a loader or a Trainer's dataset in the hook's program may yield a tensor that requires grad."""
    home, runs_with = file_of(hook).path, program.index.runs_with
    given = (k.value for name in ("train_dataset", "data_collator") for k in keywords_named(program, name))
    return may_be_trainable(program, [node for node in given if runs_with(node, home)]) or any(
        runs_with(call, home) and may_yield_trainable(program, call) for call in calls_of(program, *LOADERS)
    )
