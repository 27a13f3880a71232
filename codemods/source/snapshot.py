"""A project's files in memory. Editing gives a new snapshot, and parsing happens on demand."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping
from pathlib import Path
from typing import TypeVar

from codemods.source.configs import is_config
from codemods.source.decoding import SourceError
from codemods.source.facts import Contents, Facts
from codemods.source.file import SourceFile
from codemods.source.phrases import phrase
from codemods.source.requirements import is_requirements
from codemods.source.searching import defined_in, has_word, words_in
from codemods.source.surroundings import Surroundings
from codemods.source.vocabulary import Vocabulary

_Found = TypeVar("_Found")


def is_data(path: Path) -> bool:
    """Whether the path is a config or a list of requirements, and so no Python code."""
    return is_config(path) or is_requirements(path)


def _has_match(pattern: re.Pattern[bytes], data: bytes) -> bool:
    return pattern.search(data) is not None


class _Original:
    """What a snapshot shares with all that are derived from it."""

    def __init__(
        self, contents: Mapping[Path, bytes], whole: "Snapshot | None" = None, searched: Collection[Path] = ()
    ) -> None:
        """With `whole`, which searches all the files, this one has only `searched` to search."""
        self.contents = contents
        self.whole = whole
        self.scripts = {path: data for path, data in contents.items() if not is_data(path)}
        self.data_files = [path for path in contents if path not in self.scripts]
        near = self.scripts if whole is None else {p: d for p, d in self.scripts.items() if p in searched}
        self.searched = near.keys()
        self.size = sum(map(len, near.values()))
        self.facts = Facts()
        self.parsed: dict[Path, SourceFile | str] = {}
        self.sought: set[str] = set()
        """The phrases that have been searched for."""
        self.mentions: dict[str, list[Path]] = {}
        self.scans: dict[Path, set[tuple[Callable[..., object], tuple[Hashable, ...]]]] = defaultdict(set)
        self.matches: dict[re.Pattern[bytes], dict[Path, bool]] = defaultdict(dict)
        self.found_undefined: set[str] = set()
        self.vocabulary = Vocabulary(near)


class Snapshot:
    """The contents of a project's files at one time, with searches that record the facts they use."""

    def __init__(
        self,
        root: Path,
        contents: Mapping[Path, bytes],
        surroundings: Surroundings | None = None,
        original: _Original | None = None,
    ) -> None:
        self.root = root
        self.surroundings = surroundings or Surroundings()
        self._original = original or _Original(contents)
        self.facts = self._original.facts
        self.size = self._original.size
        """The size in bytes of the Python files that are searched, before any edit."""
        self.contents: Mapping[Path, bytes] = Contents(contents, self.facts)
        self.scripts: Collection[Path] = self._original.scripts.keys()
        """The Python files."""
        self.searched: Collection[Path] = self._original.searched
        """Those of them that searches for code cover."""
        self.data_files: Collection[Path] = self._original.data_files
        """The others: configs and requirements."""
        self.edited: Mapping[Path, bytes] = {}
        self._edited_words: dict[Path, set[bytes]] = {}
        self._parsed: dict[Path, SourceFile | str] = {}
        self._mentions: dict[str, list[Path]] = {}
        self._is_mentioned: dict[str, bool] = {}
        self._names: dict[str, list[Path]] = {}

    def __reduce__(self) -> tuple[object, ...]:
        """Another process gets the files alone, since to parse is quicker than to unpickle a tree."""
        return Snapshot, (self.root, dict(self.contents), self.surroundings)

    def searching(self, paths: Collection[Path]) -> "Snapshot":
        """A new snapshot of the same contents, whose searches for code cover only these files.

        Imports still lead to any file, and `has_text` and `mentioning_anywhere` read all.
        """
        contents = dict(self.contents)
        return Snapshot(self.root, contents, self.surroundings, _Original(contents, self, paths))

    def with_edits(self, edits: Mapping[Path, bytes]) -> "Snapshot":
        """A snapshot with new contents for these files. The others keep their trees."""
        edited = Snapshot(self.root, {**self.contents, **edits}, self.surroundings, self._original)
        self._original.vocabulary.defined_names.update(*map(defined_in, edits.values()))
        edited.edited = {**self.edited, **edits}
        edited._edited_words = self._edited_words | {path: words_in(data) for path, data in edits.items()}
        edited._parsed = {path: file for path, file in self._parsed.items() if path not in edits}
        added = [path for path in edits if path not in self.contents and not is_data(path)]
        edited.scripts = dict.fromkeys([*self.scripts, *added]) if added else self.scripts
        return edited

    def discard(self, kept: Iterable["Snapshot"]) -> None:
        """Frees the trees that none of the others has."""
        in_use = {file for other in kept for file in other._parsed.values()}
        for file in self._parsed.values():
            if isinstance(file, SourceFile) and file not in in_use:
                file.discard()
        self._parsed.clear()

    def facts_changed_by(self, edits: Mapping[Path, bytes]) -> int | None:
        """The facts used so far that the edits would change.

        None for a new file or definition, whose absence any answer may rest on.
        """
        original, changed = self._original, 0
        for path, new in edits.items():
            old = self.contents.get(path)
            if old is None:
                return None
            changed |= self.facts.bit_of(path)
            if any(scanner(*given, old) != scanner(*given, new) for scanner, given in original.scans[path]):
                changed |= self.facts.bit_of(("scanning", path))
            lines = b"\n".join(set(old.splitlines()) ^ set(new.splitlines()))
            if defined := defined_in(lines) & original.found_undefined:
                original.found_undefined -= defined
                return None
            for word in words_in(lines):
                bit = self.facts.bit_of(("naming", word.decode(errors="replace")))
                changed |= bit if bit and has_word(word, old) != has_word(word, new) else 0
            for text in original.sought:
                if phrase(text).is_in(old) != phrase(text).is_in(new):
                    changed |= self.facts.bit_of(("mentioning", text))
        return changed

    def scan(self, path: Path, scanner: Callable[..., _Found], *arguments: Hashable) -> _Found:
        """What `scanner(*arguments, data)` finds in the file's bytes.

        In a file that is being edited, the next edit changes this fact only if it changes some such result.
        """
        if path not in self.edited:
            return scanner(*arguments, self.contents[path])
        self._original.scans[path].add((scanner, arguments))
        self.facts.use(("scanning", path))
        return scanner(*arguments, self.edited[path])

    def matches(self, path: Path, pattern: re.Pattern[bytes]) -> bool:
        """Whether the pattern is found in the file. The answer for an unedited file is kept."""
        if path in self.edited:
            return self.scan(path, _has_match, pattern)
        known, data = self._original.matches[pattern], self.contents[path]
        if path not in known:
            known[path] = _has_match(pattern, data)
        return known[path]

    def file(self, path: Path) -> SourceFile | None:
        """The parsed file, or None with the cause in `failures`."""
        fact = self.facts.use(path)
        parsed = self._parsed if path in self.edited else self._original.parsed
        found = parsed.get(path)
        if found is None:
            try:
                found = parsed[path] = SourceFile(path, self.contents[path], fact)
            except SourceError as error:
                found = parsed[path] = str(error)
        return None if isinstance(found, str) else found

    @property
    def parsed(self) -> dict[Path, str | None]:
        """The files that have been parsed so far, each with the cause if that failed."""
        unedited = {path: found for path, found in self._original.parsed.items() if path not in self.edited}
        tried = unedited | self._parsed
        return {p: cause if isinstance(cause, str) else None for p, cause in tried.items()}

    @property
    def failures(self) -> dict[Path, str]:
        """Why each file that could not be parsed failed, of those tried so far."""
        return {path: cause for path, cause in self.parsed.items() if cause}

    def may_define(self, name: str) -> bool:
        """Whether any file has a `def` or `class` of this name, as far as bytes tell."""
        if name in self._original.vocabulary.defined_names:
            return True
        self._original.found_undefined.add(name)
        return False

    def mentioning(self, *words: str) -> list[Path]:
        """The Python files that contain any of the words or phrases, in any layout, outside comment lines."""
        found = set[Path]().union(*map(self._containing, words))
        return sorted(found, key=str) if found else []

    def has_any_in(self, path: Path, *words: str) -> bool:
        """Whether the file is among `mentioning(*words)`, with no search of the others."""
        return any(self.scan(path, phrase(word).is_in) for word in words)

    def taking(self, module: str, names: Iterable[str]) -> list[Path]:
        """The Python files that read or import any of the names from a module with this last name."""
        return self._containing(f"{module}.({'|'.join(names)})")

    def mentions(self, *words: str) -> bool:
        """Whether `mentioning(*words)` has any file. It reads no further than the first."""
        return any(map(self._has_any_with, words))

    def has_text(self, *words: str) -> bool:
        """Whether any file mentions one of the words, where that is itself evidence and no mere filter.

        The files of the project's other programs count too.
        """
        whole = self._original.whole
        return self.mentions(*words) or (whole is not None and bool(self.mentioning_anywhere(*words)))

    def mentioning_anywhere(self, *words: str) -> list[Path]:
        """As `mentioning`, with the files of the project's other programs, whose values cannot be traced."""
        whole = self._original.whole
        others = (path for path in whole.mentioning(*words) if path not in self.searched) if whole else ()
        return sorted({*self.mentioning(*words), *others}, key=str)

    def naming(self, name: str) -> list[Path]:
        """The Python files that have the identifier as a whole word."""
        self.facts.use(("naming", name))
        if name not in self._names:
            word = name.encode()
            having = (path for path, words in self._edited_words.items() if word in words)
            self._names[name] = self._updated(self.naming_at_first(name), having)
        return self._names[name]

    def naming_at_first(self, name: str) -> list[Path]:
        """As `naming` before any edit, so that no answer changes with one."""
        return self._original.vocabulary.naming(name.encode())

    def size_of(self, paths: Iterable[Path]) -> int:
        """The size of the files in bytes before any edit, so that no answer changes with one."""
        return sum(len(self._original.contents.get(path, b"")) for path in paths)

    def files_mentioning(self, *words: str) -> list[SourceFile]:
        """The parsed files among `mentioning(*words)`."""
        return [file for path in self.mentioning(*words) if (file := self.file(path))]

    def _has_any_with(self, text: str) -> bool:
        original = self._original
        if text in original.mentions:
            return bool(self._containing(text))
        self.facts.use(("mentioning", text))
        original.sought.add(text)
        if text not in self._is_mentioned:
            unedited = any(path not in self.edited for path in original.vocabulary.containing(phrase(text)))
            self._is_mentioned[text] = unedited or bool(self._containing(text))
        return self._is_mentioned[text]

    def _containing(self, text: str) -> list[Path]:
        self.facts.use(("mentioning", text))
        if text not in self._mentions:
            original, sought = self._original, phrase(text)
            if text not in original.mentions:
                original.sought.add(text)
                original.mentions[text] = list(original.vocabulary.containing(sought))
            having = (path for path, data in self.edited.items() if sought.is_in(data))
            self._mentions[text] = self._updated(original.mentions[text], having)
        return self._mentions[text]

    def _updated(self, in_original: list[Path], in_edited: Iterable[Path]) -> list[Path]:
        if not self.edited:
            return sorted(in_original, key=str) if in_original else []
        unedited = [path for path in in_original if path not in self.edited]
        return sorted([*unedited, *(path for path in in_edited if path in self.scripts)], key=str)
