"""Finds the imports and reads of a table's names."""

import ast
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from codemods.passes.upgrades.renames.rows import Row, Table
from codemods.passes.upgrades.vendoring import patch_of, ships_copy_of
from codemods.queries import (
    External,
    Imported,
    Program,
    SourceFile,
    attribute_on,
    binders,
    comprehension_binder,
    dotted,
    file_of,
    imported_as,
    is_load,
    last_name,
    loads,
    may_be_module,
    owner_of,
    parent,
    position,
    reaching,
    tries_around,
)

_USUAL_ALIASES = {"numpy": "np", "pandas": "pd"}
"""A file may get these from a star import, and so never name the library."""
SUPPLIED_BY_OTHERS = ("distutils",)
"""These may still be there, and importing one of their modules may serve other code."""


@dataclass(frozen=True)
class Site:
    """An import or a read that spells a name which is gone."""

    node: ast.alias | ast.Attribute | ast.Name
    name: str
    """The dotted name that it means."""
    row: Row


def files_to_read(program: Program, table: Table) -> list[SourceFile]:
    """The files that may spell one of the table's names."""
    # To reach a member of a module that is gone, a file has to name that module.
    return files_spelling(program, [old for old in table.rows if not table.row_for(old.rpartition(".")[0])])


def files_spelling(program: Program, names: Iterable[str]) -> list[SourceFile]:
    """The files that may import or read one of the dotted names, as far as bytes tell."""
    snapshot, members = program.snapshot, defaultdict(list)
    for name in names:
        module, _, word = name.rpartition(".")
        members[module].append(word)
    paths = {path for word in members.pop("", ()) for path in program.modules.naming_in_imports(word)}
    paths.update(path for word in members.pop("builtins", ()) for path in snapshot.naming(word))
    for module, words in members.items():
        package, holder = module.partition(".")[0], module.rpartition(".")[2]
        if snapshot.mentions(package) and not ships_copy_of(program, package):
            paths.update(snapshot.taking(holder, words))
            paths.update(snapshot.taking(_USUAL_ALIASES[module], words) if module in _USUAL_ALIASES else ())
    return [file for path in sorted(paths) if (file := snapshot.file(path))]


def sites_in(program: Program, table: Table, file: SourceFile) -> list[Site]:
    """The file's sites that may meet the release which breaks them, in order."""
    imports = list(_imports(program, table, file))
    spared = [site.node for site in imports if not _breaks(program, table, site)]
    reads = (site for site in _reads(program, table, file) if _breaks(program, table, site))
    sites = [site for site in imports if site.node not in spared]
    sites += [site for site in reads if not any(binder in spared for binder in _root_binders(site.node))]
    return sorted(sites, key=lambda site: position(site.node))


def reads_through(alias: ast.alias) -> list[ast.expr]:
    """The reads of what an import names: of `a.b` for `import a.b`, and else of its variable."""
    local = imported_as(alias)
    scope, found = owner_of(local, alias), []
    for variable in loads(local, scope) if scope else ():
        read: ast.expr | None = variable
        while read and dotted(read) != (alias.asname or alias.name):
            read = attribute_on(read)
        # A later `import a.c` binds `a` again, but to the same package.
        if read and (isinstance(read, ast.Attribute) or alias in reaching(variable, local).binders):
            found.append(read)
    return found


def _root_binders(read: ast.AST) -> tuple[ast.AST, ...]:
    return reaching(read, (dotted(read) or "_").partition(".")[0]).binders


def _breaks(program: Program, table: Table, site: Site) -> bool:
    (module, _, word), package = site.row.old.rpartition("."), site.name.partition(".")[0]
    if package in SUPPLIED_BY_OTHERS and not program.target(table.library, site.node).has(site.row.release):
        return False
    # Where the new name serves every release, only a test of this very library keeps the old one.
    is_harmless = site.row.new and not site.row.repair_since and table.library != "python"
    words = [table.library, _USUAL_ALIASES.get(package, package), *filter(None, module.split("."))]
    about = f"(?i)(?<![a-z])(?:{'|'.join(words)})|py{package}" if is_harmless else ""
    return (
        not program.modules.may_be_own(External(site.name))
        and table.change(site.row).concerns(program, site.node, rf"\b(?:{package}|{word})\b", about)
        and not (module and patch_of(program, module, word))
    )


def _imports(program: Program, table: Table, file: SourceFile) -> Iterator[Site]:
    for alias in file.nodes(ast.alias):
        statement = parent(alias)
        name = f"{statement.module}.{alias.name}" if isinstance(statement, ast.ImportFrom) else alias.name
        if (row := table.row_for(name)) and isinstance(program.modules.imported(alias)[0], External):
            yield Site(alias, name, row)


def _reads(program: Program, table: Table, file: SourceFile) -> Iterator[Site]:
    attributes = (read for word in table.words for read in file.attributes.get(word, ()))
    reads = (read for read in attributes if is_load(read) and may_be_module(read.value))
    rows = {read: table.rows.get(f"{program.values.external_name(read.value)}.{read.attr}") for read in reads}
    for read, row in rows.items():
        if row and not ((outer := attribute_on(read)) and rows.get(outer)):
            yield Site(read, row.old, row)
    starred = {getattr(parent(star), "module", None) for star in binders("*", file.tree)}
    for row in table.rows.values():
        module, _, word = row.old.rpartition(".")
        if module == "builtins" or (module in starred and not table.row_for(module)):
            for variable in file.names.get(word, ()):
                if _is_unbound(variable) and _may_mean(program, variable, row.old):
                    yield Site(variable, row.old, row)


def _is_unbound(variable: ast.Name) -> bool:
    return not owner_of(variable.id, variable) and not comprehension_binder(variable.id, variable)


def _may_mean(program: Program, variable: ast.Name, name: str) -> bool:
    """Whether a variable that its file does not bind is this member of a starred module, or old builtin."""
    if not name.startswith("builtins."):
        return program.values.external_name(variable) == name
    if any(last_name(h.type) == "NameError" for attempt in tries_around(variable) for h in attempt.handlers):
        return False  # also in a function that the `try` only defines
    if not binders("*", file_of(variable).tree):
        return True
    others = map(program.snapshot.file, Imported(program, [file_of(variable)]).paths(variable.id))
    return not any(binders(variable.id, other.tree) for other in others if other)
