"""Projects that ship or patch a library, so that its names may not mean what they do upstream."""

import ast
from collections.abc import Iterator
from pathlib import Path

from codemods.analysis.local.scopes import binders
from codemods.analysis.local.syntax import call_of, dotted, is_load
from codemods.analysis.memory import remembered
from codemods.analysis.program import Program
from codemods.findings import CannotFix, place
from codemods.source.file import SourceFile, parent


@remembered
def own_copy_of(program: Program, package: str, name: str) -> ast.AST | None:
    """Where a copy of the package that the project ships defines the name."""
    return next(
        (node for node, folder in _definitions(program, package, name) if not _is_inner(program, folder)),
        None,
    )


def require_no_inner_copy(program: Program, package: str, name: str) -> None:
    """Nothing, or raises CannotFix. A copy inside another package takes over only if `sys.path` says so."""
    for node, _ in _definitions(program, package, name):
        if any(map(_changes_search_path, program.snapshot.files_mentioning("sys.path", "PYTHONPATH"))):
            raise CannotFix(f"`{package}` may be the project's own copy, which defines it at {place(node)}")


def _changes_search_path(file: SourceFile) -> bool:
    return "PYTHONPATH" in file.text or "sys.path" in map(dotted, file.attributes.get("path", ()))


def _definitions(program: Program, package: str, name: str) -> Iterator[tuple[ast.AST, Path]]:
    """Each with the copy's folder."""
    for path in program.snapshot.mentioning(name):
        for folder in path.parents:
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
    quoted = (f"{quote}{name}{quote}," for quote in "'\"")
    for file in program.snapshot.files_mentioning(f".{name} =", *quoted):
        stores: list[tuple[ast.AST, ast.expr]] = [
            (store, store.value) for store in file.attributes.get(name, ()) if not is_load(store)
        ]
        for call in map(call_of, file.names.get("setattr", ())):
            match call:
                case ast.Call(args=[holder, ast.Constant(value=key), _]) if key == name:
                    stores.append((call, holder))
        for store, holder in stores:
            if f"{program.values.external_name(holder)}.".startswith(f"{module}."):
                return store
    return None
