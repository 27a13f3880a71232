"""Finds gradient accumulation: only every so many batches end in an update."""

import ast

from codemods.analysis.local.conditions import known_at
from codemods.analysis.local.scopes import scope_of
from codemods.analysis.local.syntax import assigned_in, contains, dotted, executed
from codemods.analysis.program import Program
from codemods.analysis.values.slices import backward_slice
from codemods.training.loops.levels import Nesting


def batches_per_update(program: Program, nesting: Nesting) -> ast.expr | None:
    """The `n` of `if i % n == 0`, or of a count that is set back when it reaches `n`."""
    loop = nesting.batches.loop
    for call in nesting.route:
        is_in_loop_scope = scope_of(call) is scope_of(loop)
        for term in known_at(call):
            if not is_in_loop_scope or contains(loop, term.test):
                for node in backward_slice(program, term.test, opaque=_ends_trace):
                    if period := _period(node):
                        return (
                            None if getattr(program.values.constant(period), "value", None) == 1 else period
                        )
        if is_in_loop_scope:
            break
    return None


def _ends_trace(node: ast.AST) -> bool:
    """Whether to trace no further: a flag is followed to its computation, but compared numbers are not."""
    if isinstance(node, ast.Compare):
        return not any(isinstance(part, ast.Mod) for part in ast.walk(node))
    return isinstance(node, ast.Subscript)


def _period(node: ast.AST) -> ast.expr | None:
    match node:
        case ast.BinOp(op=ast.Mod(), left=left, right=period) if not isinstance(left, ast.Constant):
            return period
        case ast.Compare(left=left, comparators=[period]) if counter := dotted(left):
            statements = [s for s in executed(scope_of(node)) if isinstance(s, ast.Assign | ast.AugAssign)]
            own = [s for s in statements if counter in assigned_in(s)]
            is_counted = any(isinstance(s, ast.AugAssign) and getattr(s.value, "value", 0) == 1 for s in own)
            is_reset = any(isinstance(s, ast.Assign) and s.lineno > node.lineno for s in own)
            return period if is_counted and is_reset else None
    return None
