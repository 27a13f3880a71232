"""Modules that are loaded by name, and definitions that a string or a settings file names."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from codemods.analysis.answers import Answer, Cause, Gap
from codemods.analysis.local.computed_names import is_unknown_key, may_spell, pattern_of
from codemods.analysis.local.definitions import may_be_module, reaching
from codemods.analysis.local.syntax import Function, attribute_on, cached, call_of, last_name, sole_target
from codemods.analysis.memory import budgeted, remembered
from codemods.analysis.program import Program
from codemods.analysis.project.importers import possible_importers
from codemods.analysis.project.index import LOADERS
from codemods.analysis.project.modules import External, ProjectModule, stem_of
from codemods.analysis.project.records import Origin
from codemods.analysis.project.references import reads_named
from codemods.analysis.unseen.lookups import (
    Lookup,
    lookups_in_module,
    lookups_in_table,
    may_call,
    module_lookups,
)
from codemods.analysis.values.uses import flow_from
from codemods.findings import display_path
from codemods.source.file import SourceFile, file_of, parent

_BY_DOTTED_NAME = frozenset({"import_module", "run_module"})


class _Load(NamedTuple):
    """The uses of a module that is loaded by name, and the lookups in it."""

    uses: list[ast.expr]
    lookups: list[Lookup]


@remembered
def indirect_global_reads(program: Program, home: SourceFile, name: str) -> Answer[ast.expr]:
    """The reads of a module's global that no import statement leads to."""
    files = program.index.read_same_program(program.snapshot.naming(name), home.tree)
    found, gaps = [], list(files.gaps)
    loaded = {use for load in _loads_of(program, home) for use in load.uses}
    for read in (read for file in files.found for read in reads_named(file, name)):
        if isinstance(read, ast.Attribute) and (read.value in loaded or may_be_module(read.value)):
            holders = program.values.origins(read.value)
            if ProjectModule(stem_of(home.path)) in holders:
                found.append(read)
            elif read.value in loaded or any(_may_be_module(holder, home) for holder in holders):
                gaps.append(Gap(Cause.LOOKUP_BY_NAME, read))
        elif isinstance(read, ast.Name) and _may_be_taken_from(program, read, home, name):
            gaps.append(Gap(Cause.LOOKUP_BY_NAME, read))
    return Answer(tuple(found), tuple(gaps))


def reads_and_lookups(program: Program, home: SourceFile, name: str) -> Answer[ast.expr]:
    """The indirect reads of a global, with a gap for each lookup that may fetch it."""
    if program.index.is_remote(home.path):
        return Answer((), (Gap(Cause.BUDGET, home.tree),))
    reads = indirect_global_reads(program, home, name)
    return Answer(reads.found, (*reads.gaps, *fetches_by_name(program, home, name)))


def _may_be_module(holder: Origin, home: SourceFile) -> bool:
    """Whether it is an import of the file that relies on `sys.path`."""
    return isinstance(holder, External) and f".{holder.name}".endswith(f".{stem_of(home.path).name}")


def _may_be_taken_from(program: Program, read: ast.Name, home: SourceFile, name: str) -> bool:
    if not all(isinstance(binder, ast.alias) for binder in reaching(read, read.id).binders):
        return False
    origins = program.values.origins(read)
    if read in origins:  # bound by nothing in sight, as after `%run`
        return file_of(read).path in program.index.loaders
    ending = f".{stem_of(home.path).name}.{name}"
    return any(isinstance(origin, External) and f".{origin.name}".endswith(ending) for origin in origins)


def _may_load(program: Program, loader: ast.Call, home: SourceFile) -> bool:
    """Whether the loaded module may be this one, or a package that offers its names."""
    if last_name(loader) not in _BY_DOTTED_NAME or not loader.args:
        return True
    pattern = pattern_of(loader.args[0], r"[\w.]*")
    stems = (stem_of(home.path), *filter(program.modules.is_package, home.path.parents))
    names = (".".join(stem.parts[start:]) for stem in stems for start in range(1, len(stem.parts)))
    return any(re.fullmatch(pattern, prefix + name) for name in names for prefix in ("", ".", ".."))


def lookups_in_loaded(program: Program, home: SourceFile, name: str) -> list[Lookup]:
    """The lookups in a loaded module that may fetch this global."""
    return [k for load in _loads_of(program, home) for k in load.lookups if may_spell(k.key, name)]


@remembered
def _loads_of(program: Program, home: SourceFile) -> list[_Load]:
    """What is done with the result of each loader call that may load this file."""
    files = program.index.read_same_program(program.index.loaders, home.tree).found
    reads = (read for file in files for name in sorted(LOADERS) for read in reads_named(file, name))
    return [
        _load_by(program, call) for call in map(call_of, reads) if call and _may_load(program, call, home)
    ]


@budgeted(lambda loader: _Load([], [Lookup(loader)]))
def _load_by(program: Program, loader: ast.Call) -> _Load:
    if program.index.is_remote(file_of(loader).path):
        return _Load([], [Lookup(loader)])
    flow = flow_from(program, loader)
    search = lookups_in_table if last_name(loader).startswith("run_") else lookups_in_module
    lost = [at for at in flow.escapes if isinstance(at, ast.expr)]
    lookups = [*(lookup for use in flow.found for lookup in search(use)), *map(Lookup, lost)]
    uses = [*flow.found, *lost]
    # `__import__("package.module")` returns the package.
    uses += (member for use in uses if last_name(loader) == "__import__" and (member := attribute_on(use)))
    return _Load(uses, lookups)


def fetches_by_name(program: Program, home: SourceFile, name: str, body: Function | None = None) -> list[Gap]:
    """The gaps where a global may be fetched by its name. With `body`, only those that may call it.

    A loader that takes any name from any module counts only for the names that the project spells out.
    """

    def fitting(lookups: list[Lookup]) -> list[Lookup]:
        return [lookup for lookup in lookups if body is None or may_call(lookup, body)]

    loaded = fitting(lookups_in_loaded(program, home, name))
    if loaded and not _is_named_in_string(program, home, name):
        loaded = [lookup for lookup in loaded if not is_unknown_key(lookup.key)]
    lookups = (*fitting(list(module_lookups(program, home, name))), *loaded)
    return [
        *(Gap(Cause.LOOKUP_BY_NAME, lookup.result) for lookup in lookups),
        *_dotted_names(program, home, name),
    ]


def _is_named_in_string(program: Program, home: SourceFile, name: str) -> bool:
    strings = _strings_with(program, home, name)
    return any(text.value == name for text in strings) or program.snapshot.surroundings.has_value(name)


def _dotted_names(program: Program, home: SourceFile, name: str) -> Iterator[Gap]:
    """The gaps for strings `package.module.name`, as Hydra, LightningCLI and entry points take them."""
    modules = {stem_of(path).name for path in (home.path, *possible_importers(program, home, name))}
    for text in _strings_with(program, home, name):
        if (found := re.fullmatch(rf"(?:[\w.]*\.)?(\w+)[.:]{name}", str(text.value))) and found[1] in modules:
            yield Gap(Cause.LOOKUP_BY_NAME, text)
    for qualifier, path, line in program.snapshot.surroundings.qualifiers_of(name):
        if qualifier.removesuffix(".py").rpartition(".")[2] in modules:
            yield Gap(Cause.LOOKUP_BY_NAME, home.tree, f"{display_path(path)}:{line}")


def _strings_with(program: Program, home: SourceFile, name: str) -> list[ast.Constant]:
    """The string literals that are the name, or a dotted name that ends in it, outside `__all__`."""
    paths = program.snapshot.mentioning_anywhere(f'{name}"', f"{name}'")
    files = program.index.read(paths, home.tree).found
    return [text for file in files for text in _by_last_word(file).get(name, ()) if not _is_export(text)]


@cached
def _by_last_word(file: SourceFile) -> dict[str, list[ast.Constant]]:
    found = defaultdict(list)
    for text in file.nodes(ast.Constant):
        if isinstance(text.value, str):
            found[text.value.rpartition(".")[2].rpartition(":")[2]].append(text)
    return found


def _is_export(text: ast.Constant) -> bool:
    listing = parent(text)
    return listing is not None and last_name(sole_target(parent(listing))) == "__all__"
