"""Which file of the project an import means."""

import ast
import os
import re
import sys
from collections import defaultdict
from collections.abc import Collection
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from codemods.analysis.local.syntax import dotted, statement_of
from codemods.analysis.memory import Memory, remembered
from codemods.source.file import SourceFile, file_of, parent
from codemods.source.imports import imported_words
from codemods.source.phrases import has_attribute
from codemods.source.searching import words_in
from codemods.source.snapshot import Snapshot

_LISTS_EXPORTS = re.compile(
    rb"""\n__all__ = [\[(](?:\s|,|"\w+"|'\w+'|#[^\r\n]*+)+[\])][ \t]*(?:[#\r\n]|\Z)"""
)
_LAST_FOLDER = re.compile(r"(\w+)/?$")
_STAR_IMPORT = re.compile(rb"from\b[\s\\]*([\w.]+)[\s\\]*\bimport[\s\\]*\*")


class External(NamedTuple):
    """A module or object from outside the project, by its dotted name."""

    name: str


class ProjectModule(NamedTuple):
    """A module or package of the project."""

    stem: Path
    """Its path without `.py` or `/__init__.py`."""


Module = External | ProjectModule


@lru_cache(maxsize=4096)
def stem_of(path: Path) -> Path:
    """The file's path without `.py` or `/__init__.py`."""
    return path.parent if path.name == "__init__.py" else path.with_suffix("")


def _stays_in_package(sources: list[bytes]) -> bool:
    return all(re.match(rb"\.\w", source) for source in sources)


def _may_list(name: str, data: bytes) -> bool:
    """Whether `__all__` may have the name. It may if it is anything but one plain list."""
    is_plain = data.count(b"__all__") == 1 and _LISTS_EXPORTS.search(data) is not None
    return not is_plain or any(f"{quote}{name}{quote}".encode() in data for quote in "'\"")


class Modules:
    """Resolves imports, as `program.modules`."""

    def __init__(self, snapshot: Snapshot, libraries: Collection[str], memory: Memory) -> None:
        self.memory = memory
        self._snapshot = snapshot
        self._well_known = {*libraries, *sys.stdlib_module_names}

    @property
    @remembered
    def _folders(self) -> set[str]:
        found, level = set[str](), set(map(str, self._snapshot.scripts))
        while level := set(map(os.path.dirname, level)) - found:  # pathlib is slow for thousands
            found |= level
        return found

    @property
    @remembered
    def _stems_by_name(self) -> dict[str, list[str]]:
        """The paths of all modules and folders, by their last part."""
        files = (
            path.removesuffix(".py") for path in map(str, self._snapshot.scripts) if path.endswith(".py")
        )
        inside = str(self._snapshot.root)
        found = defaultdict(list)
        for stem in sorted({*files, *(folder for folder in self._folders if folder.startswith(inside))}):
            found[stem.rpartition(os.sep)[2]].append(stem)
        return found

    @property
    @remembered
    def _scripts(self) -> dict[str, Path]:
        return {str(path): path for path in self._snapshot.scripts}

    def _path(self, stem: Path) -> Path | None:
        # By text, because on Windows paths ignore case and imports do not: `Trainer` is not trainer.py.
        scripts = self._scripts
        return scripts.get(f"{str(stem).rstrip(os.sep)}{os.sep}__init__.py") or scripts.get(f"{stem}.py")

    @remembered
    def is_package(self, folder: Path) -> bool:
        """Whether the folder has an `__init__.py`."""
        return folder / "__init__.py" in self._snapshot.contents

    @remembered
    def source(self, module: ProjectModule) -> SourceFile | None:
        """The module's parsed file. None for a plain folder or a file that cannot be parsed."""
        path = self._path(module.stem)
        return self._snapshot.file(path) if path else None

    def may_be_source(self, module: object, file: SourceFile) -> bool:
        """Whether an origin is a module whose source may be this file."""
        is_source = isinstance(module, ProjectModule) and self._path(module.stem) == file.path
        return is_source or module in self.spellings(stem_of(file.path))

    def may_export(self, module: ProjectModule, name: str) -> bool:
        """Whether a star import from the module can bring the name, as far as bytes tell."""
        path = self._path(module.stem)
        naming = self._exporters(name)
        if path is None or path in naming:
            return path is not None
        sources = self._star_sources(path)
        if path.name == "__init__.py" and _stays_in_package(sources):
            folder = f"{path.parent}{os.sep}"
            return any(str(other).startswith(folder) for other in naming) or self._has_other_stars(folder)
        return bool(sources)

    @remembered
    def _exporters(self, name: str) -> list[Path]:
        return [path for path in self._snapshot.naming(name) if self._snapshot.scan(path, _may_list, name)]

    def _has_other_stars(self, folder: str) -> bool:
        return any(path.startswith(folder) for path in self._outward_star_importers)

    @property
    @remembered
    def _outward_star_importers(self) -> list[str]:
        starred = self._snapshot.mentioning("import *")
        return [str(path) for path in starred if not _stays_in_package(self._star_sources(path))]

    def _star_sources(self, path: Path) -> list[bytes]:
        return self._snapshot.scan(path, _STAR_IMPORT.findall)

    @remembered
    def submodule(self, module: ProjectModule, name: str) -> ProjectModule | None:
        """The module or folder of this name inside a package, if there is one."""
        return self._existing(self._through_links(module.stem, [name]))

    def _existing(self, stem: Path) -> ProjectModule | None:
        return ProjectModule(stem) if self._path(stem) or str(stem) in self._folders else None

    def _through_links(self, folder: Path, parts: list[str]) -> Path:
        for part in parts:
            folder = self._snapshot.surroundings.links.get(folder / part, folder / part)
        return folder

    def _linked(self, path: Path, parts: list[str]) -> ProjectModule | None:
        """The module, if the import leads through a link in or above the importer's folder."""
        for base in path.parents if self._snapshot.surroundings.links else ():
            if (stem := self._through_links(base, parts)) != base.joinpath(*parts):
                return self._existing(stem)
            if self._path(base.joinpath(*parts)):
                break
        return None

    @remembered
    def _nearby(self, name: str, folder: Path) -> list[Path]:
        """What a top-level name may mean without help from `sys.path`, the likeliest first."""
        root = self._snapshot.root
        upwards = [above for above in (folder, *folder.parents) if above.is_relative_to(root)]
        # A package's own folder is rarely on the path, so `pkg/torch.py` hides nothing.
        bases = [base for base in (*upwards, root / "src") if not self.is_package(base)]
        if name in self._well_known:
            return [base / name for base in bases if self._path(base / name)]
        stems = [base / name for base in (*bases, *upwards)]
        return [*filter(self._path, stems), *(stem for stem in stems if str(stem) in self._folders)]

    @remembered
    def _elsewhere(self, name: str) -> list[Path]:
        """What a top-level name may mean in a script that extends `sys.path`."""
        return [stem for stem in self.stems_named(name) if not self.is_package(stem.parent)]

    @remembered
    def stems_named(self, name: str) -> list[Path]:
        """The project's modules and folders with this last name, unless it is a known library's."""
        return [] if name in self._well_known else list(map(Path, self._stems_by_name.get(name, ())))

    @remembered
    def _added_to_search_path(self, path: Path) -> set[str]:
        """The names of the folders that the file's own lines put on `sys.path`."""
        is_wanted = path in self._snapshot.scripts and self._snapshot.has_any_in(path, "sys.path")
        file = self._snapshot.file(path) if is_wanted else None
        reads = (
            read for read in (file.attributes.get("path", ()) if file else ()) if dotted(read) == "sys.path"
        )
        changes = (
            s for s in map(statement_of, reads) if isinstance(s, ast.Expr | ast.Assign | ast.AugAssign)
        )
        texts = (node.value for s in changes for node in ast.walk(s) if isinstance(node, ast.Constant))
        return {name for text in texts if isinstance(text, str) for name in _LAST_FOLDER.findall(text)}

    def _absolute(self, path: Path, parts: list[str], member: str | None) -> Module:
        """The module that an absolute import in this file most likely means."""

        def has_it(top: Path) -> bool:
            stem = top.joinpath(*parts[1:])
            return bool(self._path(stem) or (member and self._path(stem / member)))

        nearby, added = self._nearby(parts[0], path.parent), self._added_to_search_path(path)
        named = (
            [s for s in self.stems_named(parts[0]) if s.parent.name in added and has_it(s)] if added else []
        )
        beside = (stem for stem in nearby if stem.parent == path.parent)
        top = next(filter(has_it, (*beside, *(named if len(named) == 1 else ()), *nearby)), None)
        if top is None and not any(map(self._path, nearby)):
            elsewhere = self._elsewhere(parts[0])
            fitting = list(filter(has_it, elsewhere))
            # A module or package wins over a plain folder, wherever they are on the path.
            fitting = list(filter(self._path, fitting or elsewhere)) or fitting
            if len(fitting) > 1 and has_it(fitting[0]):
                return External(".".join(parts))
            top = fitting[0] if len(fitting) == 1 else None
        top = top or next(iter(nearby), None)
        return ProjectModule(top.joinpath(*parts[1:])) if top else External(".".join(parts))

    def may_be_own(self, outside: External) -> bool:
        """Whether it may really be one of several project modules that `sys.path` chooses between."""
        top, *rest = outside.name.split(".")
        return any(self._path(stem) or self._path(stem.joinpath(*rest[:1])) for stem in self._elsewhere(top))

    def candidates(self, path: Path, name: str, level: int, member: str | None) -> list[Path]:
        """The stems of the modules and folders that hold all that an import in this file may mean."""
        module, top = self.resolve(path, name, level, member), name.partition(".")[0]
        if level or top not in self._stems_by_name:
            return [module.stem] if isinstance(module, ProjectModule) else []
        if isinstance(module, External):
            return self._elsewhere(top)
        tops = (stem for stem in (module.stem, *module.stem.parents) if stem.name == top)
        return [module.stem, next(tops, module.stem), *self._nearby(top, path.parent)]

    @remembered
    def spellings(self, stem: Path) -> list[Module]:
        """Every result that `resolve` may give for an import of this module."""
        tops = (top for top in (stem, *stem.parents) if top in self._elsewhere(top.name))
        return [ProjectModule(stem), *(External(".".join(stem.relative_to(t.parent).parts)) for t in tops)]

    @remembered
    def resolve(self, path: Path, name: str, level: int, member: str | None = None) -> Module:
        """The module that an import in this file means. `member` is what the statement takes from it."""
        parts = name.split(".") if name else []
        if level:
            folders = path.parents
            return ProjectModule(self._through_links(folders[min(level, len(folders)) - 1], parts))
        if linked := self._linked(path, parts):
            return linked
        is_own_name = name.partition(".")[0] in self._stems_by_name
        return self._absolute(path, parts, member) if is_own_name else External(name)

    @remembered
    def imported(self, alias: ast.alias) -> tuple[Module, str | None]:
        """The module of an import, and for `from module import name` that name."""
        statement, file = parent(alias), file_of(alias)
        if isinstance(statement, ast.ImportFrom):
            return self.resolve(file.path, statement.module or "", statement.level, alias.name), alias.name
        whole = self.resolve(file.path, alias.name, 0)
        depth = 0 if alias.asname else alias.name.count(".")
        if depth and isinstance(whole, ProjectModule):
            return ProjectModule(whole.stem.parents[depth - 1]), None
        return External(alias.name.partition(".")[0]) if depth else whole, None

    @remembered
    def imports(self, file: SourceFile) -> list[SourceFile]:
        """The project files that the file imports directly."""
        modules: list[Module | None] = []
        for alias in file.nodes(ast.alias):
            module, name = self.imported(alias)
            modules.append(module)
            if name is None:
                modules.append(self.resolve(file.path, alias.name, 0))
            elif isinstance(module, ProjectModule):
                modules.append(self.submodule(module, name))
        return [found for m in modules if isinstance(m, ProjectModule) and (found := self.source(m))]

    @remembered
    def may_take(self, path: Path, name: str) -> bool:
        """Whether the file may import the name or read it on a module, as far as bytes tell."""
        word = name.encode()
        is_imported = not self.imported_words_of(path).isdisjoint((word, b"*"))
        return is_imported or self._snapshot.scan(path, has_attribute, word)

    @remembered
    def imported_words_of(self, path: Path) -> set[bytes]:
        """The words in the file's import statements."""
        return self._snapshot.scan(path, imported_words)

    @remembered
    def named_in(self, path: Path) -> set[str]:
        """The last names of the project's modules and folders that the file has as words."""
        return set(map(os.fsdecode, self._encoded_names & words_in(self._snapshot.contents[path])))

    @property
    @remembered
    def _encoded_names(self) -> set[bytes]:
        return set(map(os.fsencode, self._stems_by_name))

    def naming_in_imports(self, name: str, among: Collection[Path] | None = None) -> list[Path]:
        """The files whose imports have the word, or the name of a link to a module that is called so.

        With `among`, only these files are read.
        """
        links = self._snapshot.surroundings.links
        words = {name, *(link.name for link, target in links.items() if target.name == name)}
        naming = (
            (path, os.fsencode(word))
            for word in sorted(words)
            for path in (self._snapshot.naming(word) if among is None else among)
        )
        return [path for path, word in naming if word in self.imported_words_of(path)]

    @remembered
    def outermost(self, path: Path) -> Path:
        """The top-level package that the file is in, or else the file itself."""
        return self._top_package(path.parent) or path

    @remembered
    def _top_package(self, folder: Path) -> Path | None:
        """The outermost of the packages that lead down to the folder, if it is one."""
        if not self.is_package(folder):
            return None
        return (self._top_package(folder.parent) if folder.name else None) or folder
