"""Calls of hooks and callbacks, which no link leads from. They are matched by name or by signature."""

import ast

from codemods.analysis.definitions import reaching
from codemods.analysis.memory import remembered
from codemods.analysis.order import Test
from codemods.analysis.program import Program
from codemods.analysis.scopes import accepts, class_of_self
from codemods.analysis.syntax import Function, arguments, call_of, decorator_names, dotted
from codemods.analysis.unknowns import may_hold_any_instance, methods_in, methods_named
from codemods.source.file import parent

_HOOK_PREFIXES = ("on_", "before_", "after_", "pre_", "post_")
_KEEP_NO_HOOK = frozenset({"staticmethod", "classmethod", "property", "no_grad", "inference_mode"})


def may_dispatch_to(program: Program, node: ast.AST, test: Test, *words: str) -> bool:
    """Whether the node calls a hook that may run something which passes the test.

    Hooks that are plain functions are sought in the files that have one of the words.
    """
    if not isinstance(node, ast.Call):
        return False
    if any(program.calls.runs(hook, test) for hook in _hooks_called_by(program, node)):
        return True
    if not isinstance(parent(node), ast.Expr):  # one of several layers or transforms
        return False
    return _calls_unknown_item(program, node) and any(
        accepts(function, node)
        and program.calls.runs(function, test)
        and _is_used_as_value(program, function)
        for function in _functions_near(program, *words)
    )


@remembered
def _calls_unknown_item(program: Program, call: ast.Call) -> bool:
    return _is_each_of_several(call.func) and may_hold_any_instance(program, call.func)


def _functions_near(program: Program, *words: str) -> list[Function | ast.Lambda]:
    snapshot = program.snapshot
    groups = (snapshot.mentioning(word) for word in words)
    paths = dict.fromkeys(path for group in groups if not snapshot.is_too_much(group) for path in group)
    files = filter(None, map(snapshot.file, paths))
    return [function for file in files for function in file.nodes(ast.FunctionDef, ast.Lambda)]


def _is_used_as_value(program: Program, function: Function | ast.Lambda) -> bool:
    if isinstance(function, ast.Lambda) or decorator_names(function) - _KEEP_NO_HOOK:
        return True
    reads = (read for read in program.calls.references(function) if not call_of(read))
    return any(function in program.values.origins(read) for read in reads)


@remembered
def _hooks_called_by(program: Program, call: ast.Call) -> list[Function]:
    func = call.func
    if isinstance(func, ast.Attribute):
        return methods_named(program, func.attr) if _is_on_a_hook(program, call, func) else []
    if _calls_unknown_item(program, call):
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
