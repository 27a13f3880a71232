"""The constants and the `argparse` options that a value comes from."""

import ast

from codemods.analysis.local.syntax import last_name, receiver
from codemods.analysis.memory import remembered
from codemods.analysis.program import Program
from codemods.source.file import file_of, parent


@remembered
def command_line_options(program: Program, destination: str) -> list[ast.Call]:
    """The `add_argument` calls that fill this attribute of a parsed command line."""
    found = []
    for file in program.snapshot.files_mentioning("add_argument"):
        for call in map(parent, file.attributes.get("add_argument", ())):
            if isinstance(call, ast.Call) and _destination(call) == destination:
                found.append(call)
    return found


def _destination(call: ast.Call) -> str | None:
    named = [given.value for given in call.keywords if given.arg == "dest"]
    words = [str(node.value) for node in named or call.args if isinstance(node, ast.Constant)]
    word = next((word for word in words if word.startswith("--")), words[0] if words else None)
    return word and word.lstrip("-").replace("-", "_")


def options_behind(program: Program, node: ast.AST) -> list[ast.Call]:
    """The `add_argument` calls that define the node's value. Empty if it may be anything else."""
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


def constant_value(program: Program, node: ast.AST | None) -> object:
    """The one constant that the node holds. None if there is no node or no such constant."""
    constant = program.values.constant(node) if node else None
    return constant.value if constant else None
