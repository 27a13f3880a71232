"""Signs that some layers inside a wrapped module never get a gradient. apex's DDP did not mind that."""

import ast
import re
from collections.abc import Iterator

from codemods.passes.apex.ddp.wrapped import WrappedModule, stored_value
from codemods.passes.apex.layers import is_own_store, methods_in, methods_run_for
from codemods.queries import (
    Program,
    argument,
    attribute_on,
    attributes_named,
    backward_slice,
    call_of,
    class_of_self,
    conditions_of,
    executed,
    flow_from,
    is_in_constructor,
    is_load,
    last_name,
    loads,
    parent,
    reachable,
    returned_values,
    scope_of,
    sole_target,
    statement_of,
)
from codemods.training.catalogue import names
from codemods.training.roles import is_backward

FETCH_LAYERS = names("getattr children named_children _modules")
_HAS_A_POOLER = re.compile(r"transformers\.(.*\.)?(Bert|Roberta|XLMRoberta|Albert|Camembert|Auto)Model\b")


def has_spare_layers(module: WrappedModule) -> bool:
    """Whether a layer at any depth is seen to be left out, in whole or in part, or its result dropped."""
    classes = reachable(module.classes, lambda cls: _classes_inside(module.program, cls))
    stores = (store for cls in classes for store in _parts_of(cls))
    return any(_is_spare(module, store) for store in stores) or _drops_a_result(module)


def _parts_of(cls: ast.ClassDef) -> Iterator[ast.Attribute]:
    """The attributes that its constructor assigns."""
    nodes = (node for method in methods_in([cls]) if method.name == "__init__" for node in executed(method))
    return (node for node in nodes if isinstance(node, ast.Attribute) and is_own_store(node))


def _classes_inside(program: Program, cls: ast.ClassDef) -> Iterator[ast.ClassDef]:
    values = filter(None, map(stored_value, _parts_of(cls)))
    calls = (node for value in values for node in ast.walk(value) if isinstance(node, ast.Call))
    origins = (origin for call in calls for origin in program.values.objects(call))
    return (inner for origin in origins for inner in program.classes.instance_lineage(origin))


def _is_spare(module: WrappedModule, store: ast.Attribute) -> bool:
    program, made, cls = module.program, stored_value(store), class_of_self(store.value)
    if not isinstance(made, ast.Call) or cls is None or conditions_of(store):
        return False
    family = {*program.classes.lineage(cls), *program.classes.descendants(cls), cls}
    if any(last_name(node) in FETCH_LAYERS for method in methods_in(family) for node in executed(method)):
        return False
    reads = [
        read
        for read in attributes_named(module.files_with_code_of(family), store.attr)
        if is_load(read) and class_of_self(read.value) in (None, *family)
    ]
    if any(is_in_constructor(read) and isinstance(statement_of(read), ast.Assign) for read in reads):
        return False  # it may be part of another layer, or be changed
    reads = [read for read in reads if not is_in_constructor(read)]
    name = program.callee_name(made)
    if _HAS_A_POOLER.match(name) and not argument(made, None, "add_pooling_layer"):
        return bool(reads) and all(map(_takes_only_hidden_states, reads))
    if name.startswith("torchvision.models."):  # its classifier runs only if it is called whole
        parts = {last_name(attribute_on(read)) for read in reads}
        return parts.isdisjoint(("", "forward", "fc", "classifier", "head", "heads"))
    return _has_weights(module, made) and all(map(_takes_a_slice, reads)) and len(reads) <= 1


def _has_weights(module: WrappedModule, made: ast.Call) -> bool:
    """Whether it is, or spells out, a layer of torch's that always has parameters."""
    callees = (module.program.callee_name(node) for node in ast.walk(made))
    return any(re.fullmatch(r"torch\.nn\.(Linear|Conv\w+|Embedding|LayerNorm|LSTM|GRU)", c) for c in callees)


def _takes_a_slice(read: ast.AST) -> bool:
    return isinstance(getattr(parent(read), "slice", None), ast.Slice)


def _takes_only_hidden_states(encoder: ast.AST) -> bool:
    """Whether it is called, and only the first of its results is taken."""
    call = call_of(encoder)
    if call is None:
        return False
    target = sole_target(parent(call))
    if isinstance(target, ast.Tuple):
        return len(target.elts) > 1 and _is_unread(target.elts[1])
    uses = loads(target.id, scope_of(target)) if isinstance(target, ast.Name) else [call]
    picks = [ast.unparse(parent(use) or use).removeprefix(ast.unparse(use)) for use in uses]
    return all(
        pick in ("[0]", "[2:]", ".last_hidden_state", ".hidden_states", ".attentions") for pick in picks
    )


def _is_unread(target: ast.expr) -> bool:
    return isinstance(target, ast.Name) and not loads(target.id, scope_of(target))


def _drops_a_result(module: WrappedModule) -> bool:
    """Whether training drops one of `forward`'s results, which has a layer of its own."""
    program = module.program
    forwards = methods_run_for(program, module.classes, "forward")
    results = [value.elts for f in forwards for value in returned_values(f) if isinstance(value, ast.Tuple)]

    def layers(values: list[ast.expr]) -> set[str]:
        nodes = backward_slice(program, *values, opaque=lambda node: isinstance(node, ast.arg))
        own = (node.attr for node in nodes if isinstance(node, ast.Attribute) and class_of_self(node.value))
        return {name for name in own if any(map(module.has_weights, module.values_of(name)))}

    for call in filter(None, map(call_of, flow_from(program, module.call).found if results else ())):
        target = sole_target(parent(call))
        if isinstance(target, ast.Tuple) and any(map(is_backward, executed(scope_of(call)))):
            for items in (items for items in results if len(items) == len(target.elts)):
                used = [item for item, name in zip(items, target.elts, strict=True) if not _is_unread(name)]
                if layers(items) - layers(used):
                    return True
    return False
