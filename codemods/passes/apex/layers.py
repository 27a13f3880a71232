"""Whether code belongs to a layer, and which of its methods run."""

import ast
from collections.abc import Iterable

from codemods.queries import Function, Program, class_of_method, is_in_constructor, scope_of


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
