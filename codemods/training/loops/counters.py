"""Tells the number of a round from a value that was measured."""

import ast

from codemods.analysis.local.definitions import reaching
from codemods.analysis.local.syntax import Loop, enclosing_loops, last_name
from codemods.analysis.program import Program
from codemods.analysis.project.records import Part
from codemods.source.file import parent


def counts_rounds(program: Program, node: ast.expr) -> bool:
    """Whether it is the index of a loop that is still running, or a counter that only goes up by one."""
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add) and isinstance(node.right, ast.Constant):
        node = node.left
    binders = reaching(node, node.id).binders if isinstance(node, ast.Name) else ()
    statements = [parent(binder) for binder in binders]
    loops = enclosing_loops(node)
    if any(isinstance(s, ast.For) and s not in loops for s in statements):
        return False  # how far a search got is a result
    if any(isinstance(s, ast.AugAssign) for s in statements):
        return all(_is_tick(s, loops) or _is_start(s, loops) for s in statements)
    origins = program.values.origins(node)
    return bool(origins) and all(isinstance(o, Part) and _is_range(program, o.whole) for o in origins)


def _is_tick(statement: ast.AST | None, loops: list[Loop]) -> bool:
    match statement:
        case ast.AugAssign(op=ast.Add(), value=ast.Constant(value=1)):
            return parent(statement) in loops
    return False


def _is_start(statement: ast.AST | None, loops: list[Loop]) -> bool:
    return isinstance(statement, ast.Assign) and not set(enclosing_loops(statement)) & set(loops)


def _is_range(program: Program, origin: object) -> bool:
    if not isinstance(origin, ast.Call):
        return False
    if last_name(origin) == "tqdm" and origin.args:
        return all(_is_range(program, inner) for inner in program.values.origins(origin.args[0]))
    return program.callee_name(origin) == "builtins.range" or last_name(origin) == "trange"
