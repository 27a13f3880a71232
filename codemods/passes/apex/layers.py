"""Where code runs: in which layer, and by way of which callers. Also a layer's parts, and what freezes it."""

import ast
from collections.abc import Iterable, Iterator
from functools import partial

from codemods.queries import (
    Function,
    Origin,
    Program,
    Test,
    all_call_sites,
    arguments,
    backward_slice,
    call_of,
    call_sites,
    class_of_method,
    class_of_self,
    executed,
    file_of,
    is_in_constructor,
    is_load,
    parent,
    position,
    reachable,
    receiver,
    remembered,
    root_of,
    scope_of,
)
from codemods.training.models.usage import PARAMETER_METHODS, is_layer
from codemods.training.roles import objects_of


def is_in_layer(program: Program, node: ast.AST) -> bool:
    """Whether the node is in a method of a `torch.nn.Module`."""
    owner = class_of_method(scope_of(node))
    return owner is not None and "torch.nn.Module" in program.classes.external_bases(owner)


def may_run_in_forward(program: Program, node: ast.AST) -> bool:
    """Whether the node is in a layer's method other than its constructor."""
    return not is_in_constructor(node) and is_in_layer(program, node)


def methods_run_for(program: Program, classes: Iterable[ast.ClassDef], *names: str) -> list[Function]:
    """The methods of these names that each class defines or inherits."""
    lineages = map(program.classes.lineage, classes)
    found = (m for lineage in lineages for name in names for m in program.classes.declared(lineage, name))
    return [method for method in found if isinstance(method, Function)]


def methods_in(classes: Iterable[ast.ClassDef]) -> list[Function]:
    return [member for cls in classes for member in cls.body if isinstance(member, Function)]


def is_own_store(node: ast.AST) -> bool:
    """Whether it is a target `self.name`."""
    return isinstance(node, ast.Attribute) and not is_load(node) and class_of_self(node.value) is not None


def stores_of(program: Program, made: Origin) -> list[ast.Attribute]:
    """The targets `self.name` in the classes of what is made."""
    nodes = (
        node for method in methods_in(program.classes.instance_lineage(made)) for node in executed(method)
    )
    return [node for node in nodes if isinstance(node, ast.Attribute) and is_own_store(node)]


def with_parts(program: Program, models: Iterable[Origin]) -> set[Origin]:
    """The models, and the layers in them at any depth."""
    return set(reachable(models, partial(_parts_of, program)))


@remembered
def _parts_of(program: Program, made: Origin) -> set[Origin]:
    nodes = ast.walk(made) if isinstance(made, ast.Call) else ()
    given = (node for node in nodes if isinstance(node, ast.Call | ast.Name))
    held = map(root_of, objects_of(program.values, [*given, *stores_of(program, made)]))
    return {origin for origin in held if is_layer(program, origin)}


def calls_up_to(program: Program, node: ast.AST, is_last: Test) -> Iterator[ast.AST]:
    """As `calls_leading_to`, but no route goes on from a site that passes the test."""
    return reachable([node], lambda site: () if is_last(site) else call_sites(program, site))


def every_route_passes(program: Program, node: ast.AST, test: Test) -> bool:
    """Whether all the routes to the node can be seen, and each has a site that passes the test."""
    return all(test(site) or all_call_sites(program, site) for site in calls_up_to(program, node, test))


def may_turn_off(program: Program, switch: ast.Attribute) -> bool:
    """Whether this use of `requires_grad` or `requires_grad_` may set it to anything but True."""
    call = call_of(switch)
    given = arguments(call) if call else [] if is_load(switch) else [getattr(parent(switch), "value", switch)]
    return not all(getattr(o, "value", None) is True for node in given for o in program.values.origins(node))


def models_behind(program: Program, value: ast.expr) -> list[ast.expr]:
    """`model`, for each `model.parameters()` that the value comes from; else the value itself."""
    sources = backward_slice(program, value, opaque=lambda node: receiver(node, *PARAMETER_METHODS))
    return [model for node in sources if (model := receiver(node, *PARAMETER_METHODS))] or [value]


def makers_in_large_packages(program: Program, models: Iterable[Origin]) -> list[ast.AST]:
    """The code that makes the models or their layers, in packages that are too large to follow whole."""
    made = [model for model in models if isinstance(model, ast.Call)]
    makers = [*made, *(function for call in made for function in program.calls.functions_run_by(call))]
    return sorted((m for m in makers if program.index.is_in_large_package(file_of(m).path)), key=position)
