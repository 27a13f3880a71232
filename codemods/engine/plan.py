"""The outcome of a check or a repair, before anything is written."""

from collections.abc import Callable, Iterable, Mapping, Set
from dataclasses import dataclass, field
from pathlib import Path

from codemods.engine.journal import FileChange
from codemods.engine.relocation import Relocator
from codemods.findings import Finding, Location, Notice
from codemods.source.discovery import Project
from codemods.targets.choosing import Targets

Edits = Mapping[Path, tuple[bytes, bytes]]
"""The code of each file that a fix changes, before and after it."""
Decide = Callable[[Finding, Edits], bool]
Place = tuple[Location, str]
"""A finding's location and pass. A report has at most one finding for each."""


def place_of(finding: Finding) -> Place:
    return finding.location, finding.pass_name


def one_for_each_place(findings: Iterable[Finding]) -> list[Finding]:
    """The findings in the order of their places, with the first of any that share one."""
    by_place = {place_of(finding): finding for finding in reversed(list(findings))}
    return [by_place[place] for place in sorted(by_place)]


@dataclass(frozen=True)
class Applied:
    """A finding whose fix is in the plan, with the files that it changes."""

    finding: Finding
    paths: frozenset[Path]


@dataclass
class Plan:
    """What was found, and the new code of the files."""

    project: Project
    remaining: list[Finding] = field(default_factory=list)
    """Located in the files as they will be."""
    applied: list[Applied] = field(default_factory=list)
    """Located in the files as they are."""
    contents: dict[Path, bytes] = field(default_factory=dict)
    """The new code of the files that change."""
    skipped: dict[Path, str] = field(default_factory=dict)
    errors: list[str] = field(default_factory=list)
    targets: Targets = field(default_factory=Targets)
    hidden: int = 0
    """How many more findings the newest releases would give."""
    unparsed: int = 0
    """How many selected files may have a syntax error that nothing has looked for."""
    baselined: list[Finding] = field(default_factory=list)
    """The findings that a baseline has taken out of `remaining`."""
    stale: int = 0
    """How many entries of the baseline were looked for and not found."""
    notices: list[Notice] = field(default_factory=list)
    fix_edits: dict[Place, Edits] = field(default_factory=dict)
    """What each remaining fix would change on its own, if that was asked for."""

    def remaining_before_writing(self) -> list[Finding]:
        """The remaining findings, located in the files as they are."""
        relocator = Relocator(self.project.snapshot.contents)
        return [relocator.in_original(f, self.contents.get(f.location.path)) for f in self.remaining]

    def change_of(self, path: Path) -> FileChange:
        """The file's stored bytes before and after, which for a notebook are more than its code."""
        before, after = (self.project.stored(path, code) for code in (None, self.contents.get(path)))
        return FileChange(path, before, after)

    def withdraw(self, paths: Set[Path]) -> None:
        """Moves the fixes in these files back to `remaining`, since they were not written."""
        self.remaining += [applied.finding for applied in self.applied if applied.paths & paths]
        self.applied = [applied for applied in self.applied if not applied.paths & paths]
        self.contents = {path: data for path, data in self.contents.items() if path not in paths}
