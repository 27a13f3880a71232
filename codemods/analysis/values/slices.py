"""The expressions that a value is computed from."""

import ast
from collections.abc import Callable, Iterator

from codemods.analysis.local.definitions import additions, assigned_value, reaching
from codemods.analysis.local.scopes import class_of_self, scope_of
from codemods.analysis.local.syntax import Function, dotted, is_load, returned_values
from codemods.analysis.memory import remembered
from codemods.analysis.program import Program
from codemods.analysis.values.trails import bounded
from codemods.source.file import parent


def backward_slice(
    program: Program, *roots: ast.AST, opaque: Callable[[ast.AST], object] = lambda _: False
) -> list[ast.AST]:
    """The backward slice: the roots and every expression that feeds them, across functions.

    The slice does not go on through `opaque` nodes.
    """
    if not roots:
        return []
    return list(
        bounded(program, roots, lambda node: () if opaque(node) else _sources(program, node), roots[0])
    )


@remembered
def _sources(program: Program, node: ast.AST) -> list[ast.AST]:
    return list(dict.fromkeys(_step(program, node)))


def _step(program: Program, node: ast.AST) -> Iterator[ast.AST]:
    above = parent(node)
    if isinstance(node, ast.arg):
        function = scope_of(node)
        if isinstance(function, Function) and not class_of_self(node):
            given = (link.argument_for(node) for link in program.calls.callers(function).found)
            yield from filter(None, given)
    elif isinstance(node, Function):
        yield from returned_values(node)
    elif isinstance(node, ast.Name | ast.Attribute) and not is_load(node):
        if isinstance(above, ast.AugAssign):
            yield above.value
            yield from reaching(node, dotted(node) or "").binders
        elif source := assigned_value(node):
            yield source[0]
    elif isinstance(node, ast.Name | ast.Attribute):
        yield from reaching(node, variable).binders if (variable := dotted(node)) else ()
        yield from additions(node, "append", "extend", "update")
        if isinstance(node, ast.Attribute):
            for base in program.values.objects(node.value):
                yield from program.classes.members(base, node.attr, node)
            if not class_of_self(node.value):
                yield node.value
    elif isinstance(node, ast.Call) and (links := program.calls.links(node)):
        yield from (link.function for link in links if not link.constructs)
        yield from node.args
        yield from node.keywords
    elif isinstance(node, ast.expr | ast.keyword | ast.comprehension):
        yield from (child for child in ast.iter_child_nodes(node) if parent(child) is node)
