"""Tells whether only every so many batches end in an update."""

import ast

from codemods.analysis.local.conditions import known_at
from codemods.analysis.local.scopes import scope_of
from codemods.analysis.local.syntax import assigned_in, contains, dotted, executed
from codemods.analysis.program import Program
from codemods.analysis.values.slices import ingredients
from codemods.training.loops.levels import Nesting


def batches_per_update(program: Program, nesting: Nesting) -> ast.expr | None:
    """The `n` of `if i % n == 0`, or of a count that is set back when it reaches `n`."""
    loop = nesting.batches.loop
    for call in nesting.route:
        is_beside = scope_of(call) is scope_of(loop)
        for term in known_at(call):
            if not is_beside or contains(loop, term.test):
                for node in ingredients(program, term.test, opaque=_is_beyond_test):
                    if period := _period(node):
                        is_one = getattr(program.values.constant(period), "value", None) == 1
                        return None if is_one else period
        if is_beside:
            break
    return None


def _is_beyond_test(node: ast.AST) -> bool:
    """A flag is followed to where it is computed, but the numbers in a comparison are not."""
    return isinstance(node, ast.Subscript) or (isinstance(node, ast.Compare) and not _holds_remainder(node))


def _holds_remainder(node: ast.AST) -> bool:
    return any(isinstance(part, ast.Mod) for part in ast.walk(node))


def _period(node: ast.AST) -> ast.expr | None:
    match node:
        case ast.BinOp(op=ast.Mod(), left=left, right=period) if not isinstance(left, ast.Constant):
            return period
        case ast.Compare(left=left, comparators=[period]) if counter := dotted(left):
            statements = [s for s in executed(scope_of(node)) if isinstance(s, ast.Assign | ast.AugAssign)]
            own = [s for s in statements if counter in assigned_in(s)]
            ticks = [s for s in own if isinstance(s, ast.AugAssign) and getattr(s.value, "value", 0) == 1]
            is_set_back = any(isinstance(s, ast.Assign) and s.lineno > node.lineno for s in own)
            return period if ticks and is_set_back else None
    return None
