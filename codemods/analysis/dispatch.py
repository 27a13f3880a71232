"""Calls of hooks and callbacks, which no link leads from. They are matched by name or by signature."""

import ast
from collections.abc import Collection

from codemods.analysis.calls import reads_named
from codemods.analysis.definitions import reaching
from codemods.analysis.memory import remembered
from codemods.analysis.order import Test
from codemods.analysis.program import Program
from codemods.analysis.scopes import accepts, class_of_self
from codemods.analysis.syntax import (
    Comprehension,
    Function,
    Sequence,
    arguments,
    assigned_in,
    attribute_on,
    call_of,
    call_taking,
    decorator_names,
    dotted,
    last_name,
    read_in,
    statement_of,
)
from codemods.analysis.unknowns import may_hold_any_instance, methods_in, methods_named
from codemods.source.file import SourceFile, ancestors, parent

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
    if not _calls_unknown_item(program, node) or _transforms_its_argument(node):
        return False
    files = _files_near(program, *words)
    functions = (function for file in files for function in file.nodes(ast.FunctionDef, ast.Lambda))
    if any(program.calls.runs(f, test) and _may_be_hook(program, f, node) for f in functions):
        return True
    return any(_presets_one_named(file, words) for file in files)


@remembered
def _calls_unknown_item(program: Program, call: ast.Call) -> bool:
    # A table whose functions give results holds metrics or factories, far more often than hooks.
    is_in_table = isinstance(call.func, ast.Subscript) and _is_result_dropped(call.func)
    return (is_in_table or _is_each_of_several(call.func)) and may_hold_any_instance(program, call.func)


def _transforms_its_argument(call: ast.Call) -> bool:
    """As one of several layers does. A hook's result is dropped, or kept apart."""
    statement = statement_of(call)
    is_whole = parent(call) is statement or isinstance(parent(call), Comprehension)
    return not is_whole or not assigned_in(statement).isdisjoint(read_in(call) - {dotted(call.func)})


def _files_near(program: Program, *words: str) -> list[SourceFile]:
    snapshot = program.snapshot
    groups = (snapshot.mentioning(word) for word in words)
    paths = dict.fromkeys(path for group in groups if not snapshot.is_too_much(group) for path in group)
    return list(filter(None, map(snapshot.file, paths)))


def _may_be_hook(program: Program, function: Function | ast.Lambda, call: ast.Call) -> bool:
    fits = accepts(function, call)
    if isinstance(function, ast.Lambda) or (fits and decorator_names(function) - _KEEP_NO_HOOK):
        return fits
    reads = (read for read in program.calls.references(function) if not call_of(read))
    fitting = (read for read in reads if fits or last_name(call_taking(read)) == "partial")
    return any(function in program.values.origins(read) for read in fitting)


def _presets_one_named(file: SourceFile, words: Collection[str]) -> bool:
    """Whether it hands on something like `partial(clip_grad_norm_, max_norm=1)`."""
    presets = (call for call in map(call_of, reads_named(file, "partial")) if call and call_taking(call))
    return any(word in last_name(first) for call in presets for first in call.args[:1] for word in words)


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
    """Layers are numbered and mapped over too, so such a loop counts only if it drops the result."""
    binders = reaching(node, node.id).binders if isinstance(node, ast.Name) else ()
    holders = (next(a for a in ancestors(binder) if not isinstance(a, Sequence)) for binder in binders)
    return any(isinstance(parent(binder), ast.For) for binder in binders) or (
        any(isinstance(holder, ast.For | ast.comprehension) for holder in holders)
        and _is_result_dropped(node)
    )


def _is_result_dropped(callee: ast.expr) -> bool:
    call = call_of(callee) or call_of(attribute_on(callee))
    above = parent(call) if call else None
    return isinstance(parent(above) if isinstance(above, Comprehension) else above, ast.Expr)
