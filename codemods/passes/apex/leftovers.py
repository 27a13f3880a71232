"""Reports and removes unused imports of apex, with their guards, flags and "please install" errors."""

import ast
from collections.abc import Iterator
from functools import partial

from codemods.findings import Finding, Fix, Location, place
from codemods.fixes.orphans import drop_imports, may_be_read_unseen
from codemods.fixes.pruning import Pruner
from codemods.operations import Delete, Insert, Operation, Replace
from codemods.passes.apex.availability import (
    ASKS_FOR_APEX,
    availability,
    enclosing_try,
    is_switch,
    probe_result,
)
from codemods.passes.apex.dead_imports import dead_imports, unused_imports
from codemods.passes.apex.folding import fold_tests
from codemods.passes.apex.import_guards import (
    EXTENSIONS,
    LOG_CALLS,
    code_depending_on,
    flags_set_by,
    guard_catching,
    is_pure_flag,
    reads_of_import,
)
from codemods.passes.apex.uses import (
    TOPIC,
    Family,
    apex_files,
    apex_imports,
    families_in_use,
    imported_name,
    is_presence_test,
    uses_in,
)
from codemods.queries import (
    Function,
    Imported,
    Program,
    SourceFile,
    arguments,
    attribute_on,
    binders,
    code_of,
    executed,
    imported_as,
    is_none,
    is_only_tested,
    is_pure,
    last_name,
    loads,
    owner_of,
    parent,
    read_in,
    scope_of,
    statement_of,
)

_IMPORT_ERRORS = frozenset({"ImportError", "ModuleNotFoundError"})


def unused_import_findings(program: Program, file: SourceFile, family: Family) -> Iterator[Finding]:
    """Findings for the family's imports that the file does not use."""
    dead = dead_imports(program, file, family)
    is_in_use = family in families_in_use(program)
    free = [alias for alias in dead if not code_depending_on(alias)]
    removable = [alias for alias in free if alias.name != "apex" or not guard_catching(alias)]
    for alias in unused_imports(program, file):
        name = imported_name(program, alias).removesuffix(".*")
        if Family.of(name) is not family or alias in removable[1:]:
            continue
        fix = reason = None
        if alias in removable:
            fix = Fix("Remove the import and its guards", _clear(program, file, free))
        elif not is_in_use and (guard := _unasked_probe(program, alias)):
            note = "With today's apex the import fails, so the flag keeps the value that it has there."
            fix = Fix(
                "Say that apex's amp is not there",
                [*(Insert(guard, "before", code_of(s)) for s in guard.handlers[0].body), Delete(guard)],
                notes=[note],
            )
        elif not is_in_use and (code := code_depending_on(alias)):
            reason = f"whether it works decides what runs at {place(code)}; choose one way, and delete it"
        else:
            reason = "other code may still need apex or ask whether it is there; remove that, and then this"
        text = f"`{name}` is imported, but this file does not use it."
        yield Finding(family.value, Location.of(alias), text, fix, reason)


def _unasked_probe(program: Program, alias: ast.alias) -> ast.Try | None:
    """A guard that only tells a library's users if amp is there, by a function that no code here calls."""
    guard = guard_catching(alias)
    if guard is None or imported_name(program, alias) != "apex.amp" or reads_of_import(alias):
        return None
    flags = flags_set_by(guard)
    work = {*guard.body, *guard.orelse, *guard.finalbody, *(s for h in guard.handlers for s in h.body)}
    is_plain = len(guard.handlers) == 1 and work == {statement_of(alias), *map(statement_of, flags)}
    readers = {scope_of(read) for flag in flags for read in loads(flag.id, scope_of(flag))}
    is_unasked = all(isinstance(f, Function) and not program.calls.callers(f).found for f in readers)
    is_shared = may_be_read_unseen(program, alias, imported_as(alias)) or getattr(
        parent(alias), "names", ()
    ) != [alias]
    return guard if is_plain and readers and is_unasked and not is_shared else None


def clear_leftovers(program: Program, file: SourceFile, family: Family) -> list[Operation]:
    """The edits that remove the family's dead imports, and all that only served them."""
    dead = dead_imports(program, file, family)
    if not dead:
        return _drop_demands(program, file) or _drop_unread_probes(program, file)
    return _clear(program, file, dead)


def _clear(program: Program, file: SourceFile, dead: list[ast.alias]) -> list[Operation]:
    pruner = Pruner(lambda test: is_pure(test) or availability(program, test) is not None, TOPIC)
    switches = [a for a in dead if reads_of_import(a) and is_switch(program, a)]
    operations = drop_imports([alias for alias in dead if alias not in switches], pruner)
    operations += [Replace(statement_of(alias), f"{imported_as(alias)} = True") for alias in switches]
    tests: list[ast.expr] = []
    for alias in (alias for alias in dead if alias not in switches):
        name = imported_as(alias)
        scope = owner_of(name, alias) or scope_of(alias)
        operations += _drop_declarations(file, name, pruner) if scope is not scope_of(alias) else ()
        others = [binder for binder in binders(name, scope) if binder not in dead]
        if all(map(_is_placeholder, others)):
            tests += map(_whole_test, loads(name, scope))
            for placeholder in others:
                operations += _drop_target(placeholder, pruner)
    for guard in dict.fromkeys(filter(None, map(enclosing_try, dead))):
        tests += _unwrap_guard(program, guard, pruner)
    if len(dead) == len(apex_imports(program, file)):
        _drop_version_errors(file, pruner)
        tests += _obsolete_probes(program, file)
    edited = fold_tests(tests, partial(availability, program), pruner)
    return [*operations, *edited, *pruner.operations(frozenset(operation.node for operation in edited))]


def _drop_demands(program: Program, file: SourceFile) -> list[Operation]:
    """Removes the errors for want of apex from a file that no longer needs it, wherever their flag is set."""
    failing = (s.test for s in file.nodes(ast.If) if isinstance(s.body[-1], ast.Raise))
    tests = (*failing, *(statement.test for statement in file.nodes(ast.Assert)))
    parts = (node for test in tests for node in executed(test) if isinstance(node, ast.Name | ast.Call))
    probes = [node for node in parts if "apex" in last_name(node).lower() and is_only_tested(node)]
    near = Imported(program, [file] if probes else [])
    if any(uses_in(program, other) for other in apex_files(program) if other in near):
        return []
    pruner = Pruner(topic=TOPIC)
    edited = fold_tests(
        (p for p in probes if availability(program, p)), partial(availability, program), pruner
    )
    return [*edited, *pruner.operations(frozenset(operation.node for operation in edited))]


def _drop_unread_probes(program: Program, file: SourceFile) -> list[Operation]:
    """Removes the imports of helpers such as `is_apex_available` that the file no longer calls."""
    probes = [alias for alias in file.nodes(ast.alias) if ASKS_FOR_APEX.search(alias.name)]
    unread = [
        a for a in probes if not reads_of_import(a) and not may_be_read_unseen(program, a, imported_as(a))
    ]
    pruner = Pruner()
    return [] if file.path.stem == "__init__" else drop_imports(unread, pruner) + pruner.operations()


def _drop_declarations(file: SourceFile, name: str, pruner: Pruner) -> Iterator[Operation]:
    for statement in (node for node in file.nodes(ast.Global) if name in node.names):
        if others := [other for other in statement.names if other != name]:
            yield Replace(statement, f"global {', '.join(others)}")
        else:
            pruner.remove(statement)


def _is_placeholder(binder: ast.AST) -> bool:
    statement = parent(binder)
    return isinstance(statement, ast.Assign | ast.AnnAssign) and is_none(statement.value)


def _drop_target(target: ast.AST, pruner: Pruner) -> list[Operation]:
    """Removes `amp = None`, or `amp` from `amp = wandb = None`."""
    statement = statement_of(target)
    if isinstance(statement, ast.Assign) and len(statement.targets) > 1:
        kept = (node for node in (*statement.targets, statement.value) if node is not target)
        return [Replace(statement, " = ".join(map(code_of, kept)))]
    pruner.remove(statement)
    return []


def _whole_test(read: ast.expr) -> ast.expr:
    above = parent(attribute_on(read) or read)
    return (
        above
        if isinstance(above, ast.Compare | ast.Call)
        and is_presence_test(attribute_on(read) or read)
        and not is_only_tested(read)
        else read
    )


def _unwrap_guard(program: Program, guard: ast.Try, pruner: Pruner) -> list[ast.expr]:
    """Reduces the guard to what it does when the import works. Returns the reads of flags that go too."""
    remaining = [statement for statement in guard.body if not pruner.is_gone(statement)]
    if any(isinstance(node, ast.Import | ast.ImportFrom) for s in remaining for node in executed(s)):
        return []
    catches_more = any(last_name(handler.type) not in _IMPORT_ERRORS for handler in guard.handlers)
    flags = flags_set_by(guard)
    if catches_more and any(s not in map(statement_of, flags) and not _is_apex_notice(s) for s in remaining):
        return []
    pruner.keep_only(guard, "body", "orelse", "finalbody")
    for statement in (*guard.body, *guard.orelse):
        if _is_apex_notice(statement):
            pruner.remove(statement)
    reads: list[ast.expr] = []
    for flag in flags:
        if is_pure_flag(program, flag):
            reads += loads(flag.id, scope_of(flag))
            for store in binders(flag.id, scope_of(flag)):
                pruner.remove(statement_of(store))
    return reads


def _is_apex_notice(statement: ast.stmt) -> bool:
    """Whether it only logs a message about apex, or puts apex on `sys.path`."""
    call = statement.value if isinstance(statement, ast.Expr) else None
    if not isinstance(call, ast.Call) or not all(map(is_pure, arguments(call))):
        return False
    return (last_name(call) in LOG_CALLS or "sys.path" in read_in(call.func)) and _mentions_apex(statement)


def _mentions_apex(statement: ast.stmt) -> bool:
    texts = (node.value for node in executed(statement) if isinstance(node, ast.Constant))
    return any(isinstance(text, str) and "apex" in text.lower() for text in texts)


def _drop_version_errors(file: SourceFile, pruner: Pruner) -> None:
    """Removes the errors about the version of Python that apex needs."""
    for statement in file.nodes(ast.If):
        only = statement.body[0]
        is_error = statement.body == [only] and isinstance(only, ast.Raise) and _mentions_apex(only)
        if is_error and not statement.orelse and "sys.version_info" in read_in(statement.test):
            pruner.remove(statement)


def _obsolete_probes(program: Program, file: SourceFile) -> list[ast.expr]:
    """The tests for apex that can go from a file that imports none of it."""
    if EXTENSIONS.search(file.data):
        return []
    calls = [call for call in file.nodes(ast.Call) if availability(program, call) and is_presence_test(call)]
    if families_in_use(program):
        return [call for call in calls if probe_result(program, call) is None]
    return [*calls, *(test for test in file.nodes(ast.Compare) if probe_result(program, test) is not None)]
