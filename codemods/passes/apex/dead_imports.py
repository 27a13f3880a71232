"""Finds the imports of apex that nothing uses, and tells which of them can go."""

import ast

from codemods.fixes.orphans import is_named_in_a_string, may_be_read_unseen
from codemods.passes.apex.availability import enclosing_try
from codemods.passes.apex.import_guards import (
    flags_set_by,
    guard_catching,
    protects_other_imports,
    reads_of_import,
    uses_extensions,
)
from codemods.passes.apex.uses import (
    Family,
    apex_files,
    apex_imports,
    apex_name,
    families_in_use,
    imported_name,
    is_presence_test,
    use_at,
    uses_in,
)
from codemods.queries import (
    External,
    Program,
    SourceFile,
    code_of,
    executed,
    file_of,
    imported_as,
    is_searched_at_run_time,
    is_within,
    loads,
    parent,
    possible_importers,
    reaching,
    reads_named,
    scope_of,
)

_KNOWN_STAR = "apex.fp16_utils.*"
"""The only star import whose names are known."""


def unused_imports(program: Program, file: SourceFile) -> list[ast.alias]:
    """The file's imports of apex that it reads only in presence tests, if at all."""

    def is_unused(alias: ast.alias) -> bool:
        if alias.name != "*":
            return all(is_presence_test(use_at(program, read).node) for read in _reads_reached_by(alias))
        uses_utils = any(use.name.startswith("apex.fp16_utils") for use in uses_in(program, file))
        return imported_name(program, alias) != _KNOWN_STAR or not uses_utils

    return list(filter(is_unused, apex_imports(program, file)))


def _reads_reached_by(alias: ast.alias) -> list[ast.Name]:
    """The reads of the name, but for those that another import in the same function always serves."""

    def is_served_otherwise(read: ast.Name) -> bool:
        found = reaching(read, read.id) if scope_of(read) is scope_of(alias) else None
        others = found.binders if found and not found.from_entry else ()
        return bool(others) and all(
            isinstance(binder, ast.alias) and binder is not alias for binder in others
        )

    return [read for read in reads_of_import(alias) if not is_served_otherwise(read)]


def dead_imports(program: Program, file: SourceFile, family: Family) -> list[ast.alias]:
    """The imports of the family, and of plain `apex`, that can go."""

    def can_go(alias: ast.alias) -> bool:
        name = imported_name(program, alias)
        is_known = alias.name != "*" or name == _KNOWN_STAR
        is_ours = name == "apex" or Family.of(name) is family or not uses_in(program, file)
        return is_known and is_ours and not _is_reexported(program, alias)

    unused = list(filter(can_go, unused_imports(program, file)))
    kept = [alias for alias in apex_imports(program, file) if alias not in unused]
    return [alias for alias in unused if not _guard_is_still_needed(program, alias, kept)]


def _is_reexported(program: Program, alias: ast.alias) -> bool:
    """Whether another module, a string or a lookup at run time may use the imported name."""
    name, file = imported_as(alias), file_of(alias)
    if name == "*":
        return False
    # A class may be chosen by its name. Nobody chooses `amp` that way.
    is_class = alias.name[0].isupper() and scope_of(alias) is file.tree
    if is_named_in_a_string(file, name) or (is_class and is_searched_at_run_time(program, file, name)):
        return True
    for other in filter(None, map(program.snapshot.file, possible_importers(program, file, name))):
        own = (
            a for a in apex_imports(program, other) if isinstance(program.modules.imported(a)[0], External)
        )
        reads = [*(a for a in other.nodes(ast.alias) if a.name == name), *reads_named(other, name)]
        if name not in map(imported_as, own) and any(
            apex_name(program, read) == apex_name(program, alias) and "apex." not in code_of(read)
            for read in reads
        ):
            return True
    return False


def _guard_is_still_needed(program: Program, alias: ast.alias, kept: list[ast.alias]) -> bool:
    """Whether it tells other code if apex is there, and has no other import of apex to tell that by."""
    guard = guard_catching(alias)
    if guard is None:
        return False
    if any(isinstance(node, ast.Return) and node.value for node in executed(guard)) or protects_other_imports(
        program, guard
    ):
        return True
    flags = flags_set_by(guard)
    shared = [flag for flag in flags if may_be_read_unseen(program, flag, flag.id)]
    sharing = {path for flag in shared for path in possible_importers(program, file_of(alias), flag.id)}
    has_other_import = is_within(guard, filter(None, map(enclosing_try, kept)))
    if flags and uses_extensions(program, file_of(alias), sharing):
        return not has_other_import
    if any(_is_offered_to_users(program, flag) for flag in flags):
        return True
    has_users = bool(kept) or any(
        file.path in sharing and uses_in(program, file) for file in apex_files(program)
    )
    return bool(flags) and has_users and not has_other_import


def _is_offered_to_users(program: Program, flag: ast.Name) -> bool:
    """Whether a function returns the flag, as `is_apex_available()` does, to code that may need apex."""
    reads = loads(flag.id, scope_of(flag))
    functions = [scope_of(read) for read in reads if isinstance(parent(read), ast.Return)]
    if functions and families_in_use(program):
        return True
    return program.modules.is_package(file_of(flag).path.parent) and any(
        not getattr(function, "name", "_").startswith("_") for function in functions
    )
