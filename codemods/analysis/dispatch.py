"""Calls of hooks and callbacks, which no link leads from. Their methods are matched by name."""

import ast

from codemods.analysis.definitions import reaching
from codemods.analysis.memory import remembered
from codemods.analysis.order import Test
from codemods.analysis.program import Program
from codemods.analysis.scopes import class_of_method, class_of_self
from codemods.analysis.syntax import Function, arguments, dotted
from codemods.analysis.unknowns import is_of_unknown_class
from codemods.source.file import parent


def may_dispatch_to(program: Program, node: ast.AST, test: Test) -> bool:
    """Whether the node calls a hook that may run something which passes the test."""
    hooks = _hooks_called_by(program, node) if isinstance(node, ast.Call) else []
    return hooks is None or any(program.calls.runs(hook, test) for hook in hooks)


@remembered
def _hooks_called_by(program: Program, call: ast.Call) -> list[Function] | None:
    """None if it may call any."""
    names = _method_names(program, call)
    if names is None:
        return None if any(map(class_of_self, arguments(call))) else []
    snapshot = program.snapshot
    paths = {path for name in names if snapshot.may_define(name) for path in snapshot.naming(name)}
    # A name that is all over a large project is an ordinary method's, not a hook's.
    files = filter(None, map(snapshot.file, () if snapshot.is_too_much(paths) else sorted(paths)))
    functions = (function for file in files for function in file.nodes(ast.FunctionDef))
    return [function for function in functions if function.name in names and class_of_method(function)]


def _method_names(program: Program, call: ast.Call) -> set[str] | None:
    """None if they are worked out at run time."""
    if isinstance(call.func, ast.Attribute):
        is_given_owner = any(map(class_of_self, arguments(call)))
        is_hook = is_given_owner or (_is_each_of_several(call.func.value) and call.func.attr != "step")
        if not is_hook or call.func.attr in program.libraries.plain_methods or hasattr(str, call.func.attr):
            return set()
        holders = program.values.objects(call.func.value)
        return {call.func.attr} if any(is_of_unknown_class(program, h) for h in holders) else set()
    lookups = (o for o in program.values.callees(call) if isinstance(o, ast.Call) and len(o.args) > 1)
    keys = [k for o in lookups if dotted(o.func) == "getattr" for k in program.values.objects(o.args[1])]
    names = [key.value for key in keys if isinstance(key, ast.Constant) and isinstance(key.value, str)]
    return set(names) if len(names) == len(keys) else None


def _is_each_of_several(node: ast.expr) -> bool:
    binders = reaching(node, node.id).binders if isinstance(node, ast.Name) else ()
    return any(isinstance(parent(binder), ast.For) for binder in binders)
