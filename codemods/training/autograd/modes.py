"""Where gradient recording is switched off and on."""

import ast

from codemods.analysis.local.scopes import scope_of
from codemods.analysis.local.syntax import (
    Function,
    arguments,
    calls_in,
    enclosing_statements,
    last_name,
    statement_in,
)
from codemods.analysis.program import Program
from codemods.training import catalogue

_SWITCHES = catalogue.NO_GRAD | {"enable_grad"}


def turns_off(program: Program, node: ast.AST) -> bool | None:
    """For a call or decorator that sets the gradient mode, whether it surely turns it off; else None."""
    name = last_name(node)
    function = node.func if isinstance(node, ast.Call) else node
    if name not in _SWITCHES or not (program.values.external_name(function) or "").startswith("torch."):
        return None
    if name in ("no_grad", "enable_grad"):
        return name == "no_grad"
    given = arguments(node) if isinstance(node, ast.Call) else []
    if not given:
        return True
    mode = program.values.constant(given[0])
    return mode is not None and bool(mode.value) == (name == "inference_mode")


def may_turn_on(program: Program, node: ast.AST) -> bool:
    """Whether the call, or one of the function's decorators, may turn gradients on."""
    if isinstance(node, Function):
        return any(turns_off(program, decorator) is False for decorator in node.decorator_list)
    if not isinstance(node, ast.Call):
        return False
    is_off = turns_off(program, node)
    return not is_off if last_name(node) == "set_grad_enabled" else is_off is False


def turns_on_within(program: Program, code: ast.AST) -> bool:
    """Whether the code, or project code that it calls, may turn gradients on."""
    return program.calls.runs(code, lambda node: may_turn_on(program, node))


def no_grad_around(program: Program, node: ast.AST) -> ast.expr | None:
    """The `with` item or decorator, in the node's own function, that has it run without gradients."""
    blocks = (s for s in enclosing_statements(node) if isinstance(s, ast.With) and statement_in(s.body, node))
    switches = [item.context_expr for block in blocks for item in reversed(block.items)]
    scope = scope_of(node)
    switches += scope.decorator_list[::-1] if isinstance(scope, Function) else []
    nearest = next((switch for switch in switches if turns_off(program, switch) is not None), None)
    if nearest is None or not turns_off(program, nearest):
        return None
    later = (call for call in calls_in(scope) if nearest.lineno < call.lineno <= getattr(node, "lineno", 0))
    is_undone = any(last_name(call) == "set_grad_enabled" and may_turn_on(program, call) for call in later)
    return None if is_undone else nearest
