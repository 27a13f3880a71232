"""The expressions that a value is computed from."""

import ast
from collections.abc import Callable, Iterator

from codemods.analysis.budget import Limit
from codemods.analysis.local.definitions import additions, assigned_value, reaching
from codemods.analysis.local.scopes import class_of_self, scope_of
from codemods.analysis.local.syntax import Function, dotted, is_load, last_name, receiver, returned_values
from codemods.analysis.memory import remembered
from codemods.analysis.program import Program
from codemods.source.file import file_of, parent


def ingredients(
    program: Program, *roots: ast.AST, opaque: Callable[[ast.AST], object] = lambda _: False
) -> list[ast.AST]:
    """The roots and every expression that feeds them, across functions. Opaque nodes are not looked into."""
    found = list(roots)
    seen = set(found)
    for node in found:
        if program.budget.exceeds(Limit.SLICE, len(found), roots[0]):
            break
        for source in () if opaque(node) else _sources(program, node):
            if source not in seen:
                seen.add(source)
                found.append(source)
    return found


def _sources(program: Program, node: ast.AST) -> Iterator[ast.AST]:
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


@remembered
def command_line_options(program: Program, destination: str) -> list[ast.Call]:
    """The `add_argument` calls that fill this attribute of a parsed command line."""
    found = []
    for file in program.snapshot.files_mentioning("add_argument"):
        for method in file.attributes.get("add_argument", ()):
            call = parent(method)
            if isinstance(call, ast.Call) and _destination(call) == destination:
                found.append(call)
    return found


def _destination(call: ast.Call) -> str | None:
    named = [given.value for given in call.keywords if given.arg == "dest"]
    words = [str(node.value) for node in named or call.args if isinstance(node, ast.Constant)]
    word = next((word for word in words if word.startswith("--")), words[0] if words else None)
    return word and word.lstrip("-").replace("-", "_")


def options_behind(program: Program, node: ast.AST) -> list[ast.Call]:
    """The command-line options that the node reads, if it reads nothing else."""
    found: list[ast.Call] = []
    for origin in program.values.origins(node):
        whole, key = getattr(origin, "whole", None), getattr(origin, "key", None)
        if not isinstance(whole, ast.Call) or not receiver(whole, "parse_args") or not isinstance(key, str):
            return []
        options = command_line_options(program, key)
        found += [option for option in options if file_of(option) is file_of(whole)] or options
    return found


def is_boolean(program: Program, node: ast.AST) -> bool:
    """Whether the value is surely True or False, not merely truthy."""
    if options := options_behind(program, node):
        return all(map(_is_switch, options))
    origins = program.values.origins(node)
    return bool(origins) and all(isinstance(origin, ast.AST) and _makes_boolean(origin) for origin in origins)


def _is_switch(option: ast.Call) -> bool:
    given = {k.arg: k.value.value if isinstance(k.value, ast.Constant) else None for k in option.keywords}
    return given.get("action") in ("store_true", "store_false") and isinstance(
        given.get("default", True), bool
    )


def _makes_boolean(node: ast.AST) -> bool:
    match node:
        case ast.Compare() | ast.UnaryOp(op=ast.Not()) | ast.Constant(value=bool()):
            return True
    return isinstance(node, ast.Call) and last_name(node) in ("bool", "is_available", "isinstance", "hasattr")


def dict_entries(program: Program, node: ast.expr) -> dict[str, ast.expr] | None:
    """The items that a dict starts with, if it is written out in one place with plain keys."""
    match program.values.origins(node):
        case [ast.Dict(keys=keys, values=values)] if all(isinstance(key, ast.Constant) for key in keys):
            return {str(getattr(key, "value", "")): value for key, value in zip(keys, values, strict=True)}
        case [ast.Call(func=ast.Name(id="dict"), args=[], keywords=keywords)] if all(k.arg for k in keywords):
            return {keyword.arg or "": keyword.value for keyword in keywords}
    return None
