"""Tells when a run shows that a finding is gone, and not merely that it did not look."""

from collections.abc import Iterator, Set
from dataclasses import replace
from enum import Enum, auto
from pathlib import Path

from packaging.version import Version

from codemods.analysis.program import Program
from codemods.api import Pass
from codemods.engine.division import Part, parts_of
from codemods.engine.focus import focused
from codemods.engine.inspecting import inspect_all
from codemods.engine.parts import program_of
from codemods.engine.plan import Plan
from codemods.engine.session import Session
from codemods.findings import Location
from codemods.settings import Settings
from codemods.targets.choosing import Targets
from codemods.targets.releases import NEWEST, Target
from codemods.training.libraries import TORCH_MODELS


class Reach(Enum):
    """How far a search for findings goes, from the cheapest to the dearest."""

    OWN_FILES = auto()
    """Only from the subjects in the files themselves, which nearly all findings come from."""
    THIS_RUN = auto()
    OTHER_RELEASES = auto()
    """With the newest releases as targets, and with the oldest."""


class Absence:
    """The evidence of one finished `check`."""

    def __init__(self, session: Session, plan: Plan) -> None:
        self._session = session
        self._unusable = frozenset(plan.skipped)
        self._in_part: dict[Part | None, list[Program]] = {}
        self.passes = {} if session.errors else {rule.name: rule for rule in session.passes}
        """Those that ran to their end."""

    def has_checked(self, path: Path) -> bool:
        """Whether the file's findings were looked for, and no unusable file may have hidden one."""
        program = self._session.original
        if not self._session.project.reports_on(path) or path in self._unusable:
            return False
        broken = self._unusable.union(program.snapshot.failures)
        return not (broken and program.index.may_share_program(path, broken))

    def sites(self, rule: Pass, paths: Set[Path], reach: Reach) -> Iterator[Location]:
        """Where the pass finds anything in the files, suppressed or not. Raises Unknown if it fails."""
        near = frozenset(paths)
        if reach is Reach.OWN_FILES:
            rule = focused(rule, lambda _program, path: path in near)
        else:
            rule = focused(rule, lambda program, path: program.index.may_share_program(path, near))
        for program in self._programs(rule, near, reach):
            for _, finding in inspect_all(program, rule, _give_up):
                yield from (s.location for s in (finding, *finding.related) if s.location.path in near)

    def _programs(self, rule: Pass, paths: Set[Path], reach: Reach) -> Iterator[Program]:
        """The programs in which the run has inspected the files, for each set of releases in reach."""
        original, settings = self._session.original, self._session.settings
        parts: list[Part | None] = [p for p in parts_of(original) if not p.own.isdisjoint(paths)]
        for part in parts if parts and rule.is_local else [None]:
            if part not in self._in_part:
                own = program_of(part, original.snapshot, settings) if part else original
                others = (settings.upgraded(), _revived(settings))
                self._in_part[part] = [own, *(Program(own.snapshot, other, TORCH_MODELS) for other in others)]
            programs = self._in_part[part]
            yield from programs[1:] if reach is Reach.OTHER_RELEASES else programs[:1]


class Unknown(Exception):
    """A pass has failed, so it may have missed anything."""


def _give_up(_subject: object, error: Exception) -> None:
    raise Unknown from error


def _revived(settings: Settings) -> Settings:
    """The settings of code that is pinned to the very first releases, and run with the newest."""
    root, first = settings.targets.root, Target(Version("0"), ("==0",))
    installed = {library: Version(version) for library, version in NEWEST.items()}
    targets = Targets(root, installed=installed, pins={root: dict.fromkeys(NEWEST, first)})
    return replace(settings, targets=targets, upgrade=False)
