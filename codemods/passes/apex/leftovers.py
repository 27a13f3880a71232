"""Clears away imports of apex that nothing uses, with their guards, flags and "please install" errors."""

import ast
from collections.abc import Iterator

from codemods.fixes.orphans import drop_imports, is_named_in_a_string, may_be_read_unseen
from codemods.fixes.pruning import Pruner
from codemods.operations import Operation, Replace
from codemods.passes.apex.availability import availability, flags_set_by, guard_of, is_pure_flag, probed
from codemods.passes.apex.probes import EXTENSIONS, REMARKS, shields_other_imports
from codemods.passes.apex.uses import (
    Family,
    apex_files,
    apex_imports,
    apex_name,
    families_in_use,
    imported_name,
    is_presence_test,
    uses_in,
)
from codemods.queries import (
    External,
    Program,
    SourceFile,
    arguments,
    binders,
    block_of,
    code_of,
    contains,
    executed,
    file_of,
    grouped,
    imported_as,
    is_none,
    is_pure,
    is_searched_at_run_time,
    last_name,
    loads,
    parent,
    possible_importers,
    read_in,
    reads_named,
    scope_of,
    statement_in,
    statement_of,
)

_IMPORT_ERRORS = frozenset({"ImportError", "ModuleNotFoundError"})


def unused_imports(program: Program, file: SourceFile) -> list[ast.alias]:
    def is_unused(alias: ast.alias) -> bool:
        if alias.name == "*":
            is_known = imported_name(program, alias) == "apex.fp16_utils.*"
            return not is_known or not any(
                use.name.startswith("apex.fp16_utils") for use in uses_in(program, file)
            )
        return all(map(is_presence_test, loads(imported_as(alias), scope_of(alias))))

    return list(filter(is_unused, apex_imports(program, file)))


def dead_imports(program: Program, file: SourceFile, family: Family) -> list[ast.alias]:
    """The imports of the family, and of plain `apex`, that can go."""

    def can_go(alias: ast.alias) -> bool:
        name = imported_name(program, alias)
        is_known = alias.name != "*" or name == "apex.fp16_utils.*"
        return (
            is_known and (name == "apex" or Family.of(name) is family) and not _is_reexported(program, alias)
        )

    unused = list(filter(can_go, unused_imports(program, file)))
    kept = [alias for alias in apex_imports(program, file) if alias not in unused]
    return [alias for alias in unused if not _guard_is_still_needed(program, alias, kept)]


def _is_reexported(program: Program, alias: ast.alias) -> bool:
    name = imported_as(alias)
    if name != "*" and is_named_in_a_string(file_of(alias), name):
        return True
    # A class may be chosen by its name. Nobody chooses `amp` that way.
    is_choice = alias.name[0].isupper() and scope_of(alias) is file_of(alias).tree
    if is_choice and is_searched_at_run_time(program, file_of(alias), name):
        return True
    for path in possible_importers(program, file_of(alias), name) if name != "*" else ():
        if other := program.snapshot.file(path):
            own = [
                a
                for a in apex_imports(program, other)
                if isinstance(program.modules.imported(a)[0], External)
            ]
            reads = [*(a for a in other.nodes(ast.alias) if a.name == name), *reads_named(other, name)]
            if name not in map(imported_as, own) and any(
                apex_name(program, read) == apex_name(program, alias) and "apex." not in code_of(read)
                for read in reads
            ):
                return True
    return False


def _guard_is_still_needed(program: Program, alias: ast.alias, kept: list[ast.alias]) -> bool:
    """Whether it tells other code if apex is there, and has no other import of apex to tell that by."""
    guard = guard_of(alias)
    if guard is None or statement_in(guard.body, alias) is None:
        return False
    if any(isinstance(node, ast.Return) for node in executed(guard)) or shields_other_imports(program, guard):
        return True
    flags = flags_set_by(guard)
    shared = [flag for flag in flags if may_be_read_unseen(program, flag, flag.id)]
    sharing = {path for flag in shared for path in possible_importers(program, file_of(alias), flag.id)}
    has_other_import = any((other := guard_of(k)) and contains(other, guard) for k in kept)
    contents = program.snapshot.contents
    used = {file.path for file in program.modules.with_imports([file_of(alias)])} if flags else set()
    if any(EXTENSIONS.search(contents[path]) for path in used | sharing):
        return not has_other_import
    if any(_is_offered_to_users(program, flag) for flag in flags):
        return True
    has_users = bool(kept) or any(
        file.path in sharing and uses_in(program, file) for file in apex_files(program)
    )
    return bool(flags) and has_users and not has_other_import


def _is_offered_to_users(program: Program, flag: ast.Name) -> bool:
    """A library's `is_apex_available()` has to keep telling the truth."""
    functions = (
        scope_of(read) for read in loads(flag.id, scope_of(flag)) if isinstance(parent(read), ast.Return)
    )
    return program.modules.is_package(file_of(flag).path.parent) and any(
        not getattr(function, "name", "_").startswith("_") for function in functions
    )


def clear_leftovers(program: Program, file: SourceFile, family: Family) -> list[Operation]:
    dead = dead_imports(program, file, family)
    if not dead:
        return []
    pruner = Pruner(lambda test: is_pure(test) or availability(program, test) is not None)
    operations = drop_imports(dead, pruner)
    tests: list[ast.expr] = []
    for alias in dead:
        name, scope = imported_as(alias), scope_of(alias)
        if all(binder in dead or _is_placeholder(binder) for binder in binders(name, scope)):
            tests += [_whole_test(read) for read in loads(name, scope)]
            for placeholder in filter(_is_placeholder, binders(name, scope)):
                operations += _drop_target(placeholder, pruner)
    for guard in dict.fromkeys(filter(None, map(guard_of, dead))):
        tests += _dissolve(program, guard, pruner)
    if len(dead) == len(apex_imports(program, file)):
        tests += _clear_complaints(program, file, pruner)
    edited = [
        operation
        for test in dict.fromkeys(map(_outermost_test, tests))
        for operation in _fold(program, test, pruner)
    ]
    return [*operations, *edited, *pruner.operations(frozenset(operation.node for operation in edited))]


def _is_placeholder(binder: ast.AST) -> bool:
    return isinstance(parent(binder), ast.Assign | ast.AnnAssign) and is_none(
        getattr(parent(binder), "value", 0)
    )


def _drop_target(target: ast.AST, pruner: Pruner) -> list[Operation]:
    """`amp = None` goes whole, and `amp = wandb = None` in part."""
    statement = statement_of(target)
    if isinstance(statement, ast.Assign) and len(statement.targets) > 1:
        kept = (node for node in (*statement.targets, statement.value) if node is not target)
        return [Replace(statement, " = ".join(map(code_of, kept)))]
    pruner.remove(statement)
    return []


def _whole_test(read: ast.expr) -> ast.expr:
    above = parent(read)
    return above if isinstance(above, ast.Compare) else read


def _dissolve(program: Program, guard: ast.Try, pruner: Pruner) -> list[ast.expr]:
    """Reduce the guard to what it does when the import works. Returns the reads of flags that go with it."""
    remaining = [statement for statement in guard.body if not pruner.is_gone(statement)]
    if any(isinstance(node, ast.Import | ast.ImportFrom) for s in remaining for node in executed(s)):
        return []
    catches_more = any(last_name(handler.type) not in _IMPORT_ERRORS for handler in guard.handlers)
    flags = flags_set_by(guard)
    if catches_more and any(
        s not in map(statement_of, flags) and not _is_remark_on_apex(s) for s in remaining
    ):
        return []
    pruner.keep_only(guard, "body", "orelse", "finalbody")
    for statement in (*guard.body, *guard.orelse):
        if _is_remark_on_apex(statement):
            pruner.remove(statement)
    reads: list[ast.expr] = []
    for flag in flags:
        if is_pure_flag(program, flag):
            reads += loads(flag.id, scope_of(flag))
            for store in binders(flag.id, scope_of(flag)):
                pruner.remove(statement_of(store))
    return reads


def _is_remark_on_apex(statement: ast.stmt) -> bool:
    """A message about it, or a hint where to find it."""
    call = statement.value if isinstance(statement, ast.Expr) else None
    if not isinstance(call, ast.Call) or not all(map(is_pure, arguments(call))):
        return False
    return (last_name(call) in REMARKS or "sys.path" in read_in(call.func)) and _talks_of_apex(statement)


def _talks_of_apex(statement: ast.stmt) -> bool:
    texts = (node.value for node in executed(statement) if isinstance(node, ast.Constant))
    return any(isinstance(text, str) and "apex" in text.lower() for text in texts)


def _clear_complaints(program: Program, file: SourceFile, pruner: Pruner) -> list[ast.expr]:
    """Drop errors about apex's own requirements. Returns the tests that probe for apex."""
    for statement in file.nodes(ast.If):
        only = statement.body[0]
        is_complaint = statement.body == [only] and isinstance(only, ast.Raise) and _talks_of_apex(only)
        if is_complaint and not statement.orelse and "sys.version_info" in read_in(statement.test):
            pruner.remove(statement)
    if EXTENSIONS.search(file.data):
        return []
    calls = [call for call in file.nodes(ast.Call) if availability(program, call) and is_presence_test(call)]
    if families_in_use(program):
        return [call for call in calls if probed(program, call) is None]
    return [*calls, *(test for test in file.nodes(ast.Compare) if probed(program, test) is not None)]


def _outermost_test(test: ast.expr) -> ast.expr:
    while isinstance(above := parent(test), ast.BoolOp) or (
        isinstance(above, ast.UnaryOp) and isinstance(above.op, ast.Not)
    ):
        test = above
    return test


def _simplified(program: Program, test: ast.expr) -> bool | str:
    if (known := availability(program, test)) is not None:
        return known
    if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
        inner = _simplified(program, test.operand)
        if isinstance(inner, bool):
            return not inner
        return (
            f"not ({inner})" if isinstance(ast.parse(inner, mode="eval").body, ast.BoolOp) else f"not {inner}"
        )
    if not isinstance(test, ast.BoolOp):
        return grouped(test)
    neutral = isinstance(test.op, ast.And)
    parts = [(value, _simplified(program, value)) for value in test.values]
    deciding = next((index for index, (_, part) in enumerate(parts) if part is (not neutral)), None)
    if deciding is not None:
        if all(is_pure(value) or isinstance(part, bool) for value, part in parts[:deciding]):
            return not neutral
        parts = [*parts[:deciding], (ast.Constant(None), str(not neutral))]
    if not neutral and any(f"not {one}" == other for _, one in parts for _, other in parts) and is_pure(test):
        return True  # `not fp16 or fp16`
    left = [(value, part) for value, part in parts if isinstance(part, str)]
    codes = [
        f"({part})" if isinstance(value, ast.BoolOp) and neutral and len(left) > 1 else part
        for value, part in left
    ]
    return (" and " if neutral else " or ").join(codes) or neutral


def _fold(program: Program, test: ast.expr, pruner: Pruner) -> Iterator[Operation]:
    value, above = _simplified(program, test), parent(test)
    if isinstance(value, bool) and isinstance(above, ast.If):
        pruner.keep_only(above, "body" if value else "orelse")
        kept, block = above.body if value else above.orelse, block_of(above)
        if kept and isinstance(kept[-1], ast.Return | ast.Raise | ast.Continue):
            for unreachable in block[block.index(above) + 1 :]:
                pruner.remove(unreachable)
    elif value is True and isinstance(above, ast.Assert):
        pruner.remove(above)
    elif isinstance(value, bool) and isinstance(above, ast.IfExp) and above.test is test:
        yield Replace(above, code_of(above.body if value else above.orelse))
    else:
        yield Replace(test, str(value))
