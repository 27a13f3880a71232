"""Projects that ship or patch a library, so that its names may not mean what they do upstream."""

import ast
import os
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from codemods.findings import CannotFix, place
from codemods.queries import Program, SourceFile, binders, calls_named, dotted, may_spell, parent, remembered
from codemods.training.patching import attribute_patches


@remembered
def is_vendored(program: Program, package: str, name: str) -> bool:
    """Whether the project ships a top-level copy of the package that defines the name."""
    return any(not _is_inner(program, folder) for _, folder in _definitions(program, package, name))


@remembered
def ships_copy_of(program: Program, package: str) -> bool:
    """Whether the project has a top-level package of this name, which its imports then mean."""
    ending = f"{os.sep}{package}{os.sep}__init__.py"  # pathlib is slow for thousands
    folders = (path.parent for path in program.snapshot.scripts if str(path).endswith(ending))
    return any(not _is_inner(program, folder) for folder in folders)


def require_no_inner_copy(program: Program, package: str, name: str) -> None:
    """Nothing, or raises CannotFix if `sys.path` may let a copy inside another package take over."""
    for node, _ in _definitions(program, package, name):
        files = map(program.snapshot.file, program.snapshot.mentioning_anywhere("sys.path", "PYTHONPATH"))
        if any(map(_changes_search_path, filter(None, files))):
            raise CannotFix(f"`{package}` may be the project's own copy, which defines it at {place(node)}")


def _changes_search_path(file: SourceFile) -> bool:
    return "PYTHONPATH" in file.text or "sys.path" in map(dotted, file.attributes.get("path", ()))


def _definitions(program: Program, package: str, name: str) -> Iterator[tuple[ast.AST, Path]]:
    """Where the project's copies of the package define the name, each with the copy's folder."""
    for path in program.snapshot.mentioning_anywhere(name):
        for folder in path.parents if package in path.parts else ():
            if folder.name == package and program.modules.is_package(folder):
                file = program.snapshot.file(path)
                for binder in binders(name, file.tree) if file else ():
                    source = getattr(parent(binder), "module", None) or ""
                    if source.partition(".")[0] != package:
                        yield binder, folder


def _is_inner(program: Program, folder: Path) -> bool:
    is_beside_setup = folder.parent / "setup.py" in program.snapshot.contents
    return program.modules.is_package(folder.parent) and not is_beside_setup


@remembered
def patch_of(program: Program, module: str, name: str) -> ast.AST | None:
    """Where the project assigns this attribute of a library's module, or of a module inside that."""
    for site, holder in attribute_patches(program, name):
        if f"{program.values.external_name(holder)}.".startswith(f"{module}."):
            return site
    return next(
        chain(_entries_of_sys_modules(program, module, name), _computed_stores(program, module, name)), None
    )


def _entries_of_sys_modules(program: Program, module: str, name: str) -> Iterator[ast.AST]:
    keys = (module, f"{module}.{name}")
    quoted = (f"{word}{quote}" for word in (name, module) for quote in "'\"")
    for file in _files_with_both(program, "sys.modules[", *quoted):
        for entry in file.nodes(ast.Subscript):
            is_stored = isinstance(entry.ctx, ast.Store) and dotted(entry.value) == "sys.modules"
            if is_stored and isinstance(entry.slice, ast.Constant) and entry.slice.value in keys:
                yield entry


def _computed_stores(program: Program, module: str, name: str) -> Iterator[ast.AST]:
    """The `setattr` calls on the module whose key may be the name, if any file has that in quotes."""
    if program.snapshot.mentions(f'"{name}"', f"'{name}'"):
        for file in _files_with_both(program, "setattr(", module.partition(".")[0]):
            for call in calls_named(file, "setattr"):
                if (
                    call.args[1:]
                    and may_spell(call.args[1], name)
                    and program.values.external_name(call.args[0]) == module
                ):
                    yield call


def _files_with_both(program: Program, phrase: str, *words: str) -> Iterator[SourceFile]:
    """The files that have the phrase and any of the words, parsed one at a time."""
    snapshot = program.snapshot
    paths = set(snapshot.mentioning(*words)).intersection(snapshot.mentioning(phrase))
    return filter(None, map(snapshot.file, sorted(paths)))
