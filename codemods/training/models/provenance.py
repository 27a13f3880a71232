"""A quick test of whether a model is handed in by code out of sight, as a library's are."""

import ast

from codemods.analysis.local.scopes import class_of_self, scope_of
from codemods.analysis.local.syntax import Function
from codemods.analysis.program import Program
from codemods.analysis.values.trails import Lead, Trails


def may_come_from_outside(program: Program, node: ast.expr) -> bool:
    """Whether plain copies lead back to a parameter, of no known class, whose callers are out of sight.

    That parameter is then among the node's origins. Finding all of those means entering every call on
    the way, which can parse much of a library; this enters only methods of `self`.
    """
    leads = Trails(program, is_end=_leaves_own_class).leads(Lead(node))
    return any(
        isinstance(lead.node, ast.arg)
        and not lead.path
        and not lead.caller
        and _is_given_from_outside(program, lead.node)
        for lead in leads
    )


def _is_given_from_outside(program: Program, parameter: ast.arg) -> bool:
    function = scope_of(parameter)
    if class_of_self(parameter) or not isinstance(function, Function):
        return False
    callers = program.calls.callers(function)
    return (not callers.found or bool(callers.gaps)) and not program.classes.of_instance(parameter)


def _leaves_own_class(node: ast.AST) -> bool:
    """Whether it is a call or an attribute of anything but `self`."""
    member = node.func if isinstance(node, ast.Call) else node
    return isinstance(node, ast.Call | ast.Attribute) and not class_of_self(getattr(member, "value", None))
