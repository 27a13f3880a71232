"""The rules of `.gitignore` files, as gitignore(5) states them."""

import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path, PurePath
from typing import NamedTuple

_PATTERN = re.compile(r"(!?)((?:[^\\]|\\.)*?)(/?) *")
"""Negation, glob, and the slash that asks for a folder. A lone backslash at the end is invalid."""
_SEPARATOR = re.compile(r"\\(?![][!# ])")
"""A backslash that escapes nothing which a name on Windows can hold."""


class _Rule(NamedTuple):
    matches: Callable[[str], bool]
    ignores: bool
    needs_folder: bool


class Patterns:
    """The rules of one `.gitignore` file, or a list of exclusions."""

    def __init__(self, lines: Iterable[str]) -> None:
        parsed = (_PATTERN.fullmatch(line) for line in lines if not line.startswith("#"))
        self._rules = [_rule(*found.groups()) for found in parsed if found and found[2]][::-1]

    def verdict(self, path: PurePath, *, is_folder: bool) -> bool | None:
        """Whether the last rule that matches the entry itself ignores it. Its folders do not count."""
        text = path.as_posix()
        fitting = (rule for rule in self._rules if is_folder or not rule.needs_folder)
        return next((rule.ignores for rule in fitting if rule.matches(text)), None)

    def covers(self, file: PurePath) -> bool:
        """Whether the file, or a folder above it, is ignored."""
        entries = (file, *file.parents[:-1])
        return any(self.verdict(entry, is_folder=entry is not file) for entry in entries)


Rules = tuple[tuple[Path, Patterns], ...]


def _rule(negation: str, pattern: str, slash: str) -> _Rule:
    from wcmatch import glob  # slow to import

    pattern = pattern.removeprefix("/") if "/" in pattern else f"**/{pattern}"
    pattern += "/*" if pattern.endswith("/**") else ""  # what is inside, and not the folder itself
    case = glob.IGNORECASE if os.name == "nt" else 0  # as git's core.ignoreCase is there
    matcher = glob.compile(pattern, flags=glob.GLOBSTAR | glob.DOTGLOB | glob.FORCEUNIX | case)
    return _Rule(matcher.match, not negation, bool(slash))


def inherited_rules(folder: Path) -> Rules:
    """The ignore rules from above `folder` in its git repository."""
    repository = next((above for above in (folder, *folder.parents) if (above / ".git").exists()), None)
    if repository is None:
        return ()
    rules = rules_in(repository, ".git/info/exclude")
    for above in (above for above in reversed(folder.parents) if above.is_relative_to(repository)):
        rules += rules_in(above, ".gitignore")
        # Naming an ignored folder asks for its contents.
        if is_ignored(above / folder.relative_to(above).parts[0], rules, is_folder=True):
            return ()
    return rules


def rules_in(folder: Path, name: str) -> Rules:
    """The rules of the ignore file of this name; none if it cannot be read."""
    try:
        lines = (folder / name).read_text(encoding="utf-8-sig", errors="replace").splitlines()
    except OSError:
        return ()
    return ((folder, Patterns(lines)),)


def with_slashes(pattern: str) -> str:
    """The path or exclusion, with `/` for the backslashes that separate folders on Windows."""
    return _SEPARATOR.sub("/", pattern) if os.name == "nt" else pattern


def is_valid_pattern(pattern: str) -> bool:
    return pattern.strip() != "!" and _PATTERN.fullmatch(pattern) is not None


def is_ignored(path: Path, rules: Rules, *, is_folder: bool) -> bool:
    """Whether the rules ignore the entry, given that its folder is not ignored."""
    for base, patterns in reversed(rules):
        if (verdict := patterns.verdict(path.relative_to(base), is_folder=is_folder)) is not None:
            return verdict
    return False
