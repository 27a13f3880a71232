"""Calls of hooks and callbacks, which no link leads from. Their methods are matched by name."""

import ast

from codemods.analysis.definitions import reaching
from codemods.analysis.memory import remembered
from codemods.analysis.order import Test
from codemods.analysis.program import Program
from codemods.analysis.scopes import class_of_self
from codemods.analysis.syntax import Function, arguments, dotted
from codemods.analysis.unknowns import may_hold_any_instance, methods_in, methods_named
from codemods.source.file import parent

_HOOK_PREFIXES = ("on_", "before_", "after_", "pre_", "post_")


def may_dispatch_to(program: Program, node: ast.AST, test: Test) -> bool:
    """Whether the node calls a hook that may run something which passes the test."""
    hooks = _hooks_called_by(program, node) if isinstance(node, ast.Call) else ()
    return any(program.calls.runs(hook, test) for hook in hooks)


@remembered
def _hooks_called_by(program: Program, call: ast.Call) -> list[Function]:
    func = call.func
    if isinstance(func, ast.Attribute):
        return methods_named(program, func.attr) if _is_on_a_hook(program, call, func) else []
    if _is_each_of_several(func) and may_hold_any_instance(program, func):
        return methods_named(program, "__call__")
    lookups = (o for o in program.values.callees(call) if isinstance(o, ast.Call) and len(o.args) > 1)
    keys = [k for o in lookups if dotted(o.func) == "getattr" for k in program.values.objects(o.args[1])]
    names = {key.value for key in keys if isinstance(key, ast.Constant) and isinstance(key.value, str)}
    found = [method for name in sorted(names) for method in methods_named(program, name)]
    if all(isinstance(key, ast.Constant) for key in keys):
        return found
    paths = program.snapshot.mentioning(*(f"def {prefix}" for prefix in _HOOK_PREFIXES))
    return found + [method for method in methods_in(program, paths) if method.name.startswith(_HOOK_PREFIXES)]


def _is_on_a_hook(program: Program, call: ast.Call, method: ast.Attribute) -> bool:
    name = method.attr
    if name == "step" or name in program.libraries.plain_methods or hasattr(str, name):
        return False
    is_given_owner = any(map(class_of_self, arguments(call)))
    looks_so = is_given_owner or name.startswith(_HOOK_PREFIXES) or _is_each_of_several(method.value)
    return looks_so and may_hold_any_instance(program, method.value)


def _is_each_of_several(node: ast.expr) -> bool:
    binders = reaching(node, node.id).binders if isinstance(node, ast.Name) else ()
    return any(isinstance(parent(binder), ast.For) for binder in binders)
