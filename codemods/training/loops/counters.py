"""Tells a loop's counter from a value that was measured."""

import ast

from codemods.analysis.local.definitions import reaching
from codemods.analysis.local.syntax import Loop, enclosing_loops, is_binary, last_name
from codemods.analysis.program import Program
from codemods.analysis.project.records import Part
from codemods.source.file import parent


def counts_rounds(program: Program, node: ast.expr) -> bool:
    """Whether it is the index of a loop that is still running, or a counter that only goes up by one."""
    if is_binary(node, ast.Add) and isinstance(node.right, ast.Constant):
        node = node.left
    binders = reaching(node, node.id).binders if isinstance(node, ast.Name) else ()
    statements = [parent(binder) for binder in binders]
    loops = enclosing_loops(node)
    if any(isinstance(s, ast.For) and s not in loops for s in statements):
        return False  # how far a search got is a result
    if any(isinstance(s, ast.AugAssign) for s in statements):
        return all(_increments_or_starts(s, loops) for s in statements)
    origins = program.values.origins(node)
    return bool(origins) and all(isinstance(o, Part) and _is_range(program, o.whole) for o in origins)


def _increments_or_starts(statement: ast.AST | None, loops: list[Loop]) -> bool:
    match statement:
        case ast.AugAssign(op=ast.Add(), value=ast.Constant(value=1)):
            return parent(statement) in loops
        case ast.Assign():
            return set(enclosing_loops(statement)).isdisjoint(loops)
    return False


def _is_range(program: Program, origin: object) -> bool:
    if not isinstance(origin, ast.Call):
        return False
    if last_name(origin) == "tqdm" and origin.args:
        return all(_is_range(program, inner) for inner in program.values.origins(origin.args[0]))
    return program.callee_name(origin) == "builtins.range" or last_name(origin) == "trange"
