"""What lies around a project's Python files: links, and settings files that may name its code."""

import contextlib
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from codemods.source.searching import line_start, whole_words

SETTINGS_SUFFIXES = (".yaml", ".yml", ".json", ".jsonnet", ".toml", ".cfg", ".ini", ".conf", ".gin", ".sh")
_LARGEST_JSON, _LARGEST_OTHER = 100_000, 1_000_000  # a larger file is data
_ENDS_A_KEY = re.compile(rb"""["']?[ \t]*[:=]|\.py""")
_QUALIFIER = re.compile(rb"[\w./]*[.:/]\Z")


@dataclass(frozen=True)
class Surroundings:
    """The links and settings files that a walk of the project has met."""

    links: Mapping[Path, Path] = field(default_factory=dict)
    """What each link to a module or folder leads to, both without `.py`."""
    settings_files: Sequence[Path] = ()

    def qualifiers_of(self, name: str) -> Iterator[tuple[str, Path, int]]:
        """`a.b` for each `a.b.name`, `a.b:name` or `a/b/name` in a settings file, with its place."""
        for path, data in self.settings:
            for at in whole_words(name.encode(), data):
                if found := _QUALIFIER.search(data[max(line_start(data, at), at - 200) : at]):
                    yield found[0][:-1].decode().replace("/", "."), path, data.count(b"\n", 0, at) + 1

    def has_value(self, name: str) -> bool:
        """Whether a settings file has the name as a word, other than as a key."""
        word = name.encode()
        places = ((data, at + len(word)) for _, data in self.settings for at in whole_words(word, data))
        return any(not _ENDS_A_KEY.match(data, end) for data, end in places)

    def has_match(self, pattern: re.Pattern[bytes]) -> bool:
        """Whether the pattern is found in a settings file."""
        return any(pattern.search(data) for _, data in self.settings)

    @cached_property
    def settings(self) -> list[tuple[Path, bytes]]:
        """Each settings file with its bytes, short of those so large that they are data."""
        found = []
        for path in self.settings_files:
            largest = _LARGEST_JSON if path.suffix == ".json" else _LARGEST_OTHER
            with contextlib.suppress(OSError):
                if path.is_file() and path.stat().st_size <= largest:
                    found.append((path, path.read_bytes()))
        return found
