"""Sets a project's known findings aside, so that only new ones count."""

import contextlib
import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from codemods.engine.absence import Absence, Reach, Unknown
from codemods.engine.baseline_file import BaselineError, BaselineFile, Entry, portable
from codemods.engine.fingerprints import fingerprint, possible_digests
from codemods.engine.plan import Plan
from codemods.engine.session import Session
from codemods.findings import Finding, Location
from codemods.source.discovery import find_root, is_top_of_project

_SKIPPED = "skipped"
"""Stands for the pass in the entry of a file that cannot be used."""


class Baseline:
    """A baseline, held against the outcome of one run."""

    def __init__(self, file: BaselineFile, session: Session, plan: Plan) -> None:
        self._file, self._session, self._plan = file, session, plan
        snapshot = session.project.snapshot
        self._snapshot = snapshot.with_edits(plan.contents) if plan.contents else snapshot
        self._top = _top_for(file.path, snapshot.root)
        self._skipped = [_as_finding(path, cause) for path, cause in plan.skipped.items()]
        # Whether the sites of one fix are listed apart depends on whether it is withheld, so each counts.
        sites = {(s.location, s.pass_name) for f in (*plan.remaining, *self._skipped) for s in self._sites(f)}
        self._found = {site: self._entry(*site) for site in sorted(sites)}
        self._match()

    def _sites(self, finding: Finding) -> list[Finding]:
        others = finding.related if finding.fix else ()
        return [finding, *(site for site in others if self._plan.project.reports_on(site.location.path))]

    def _name(self, path: Path) -> str:
        try:
            return portable(os.path.relpath(path, self._top))
        except ValueError:  # another drive
            return portable(str(path))

    def _entry(self, location: Location, pass_name: str) -> Entry:
        file = None if pass_name == _SKIPPED else self._snapshot.file(location.path)
        return Entry(
            self._name(location.path), pass_name, *(fingerprint(file, location) if file else ("-", ""))
        )

    def _match(self) -> None:
        """Pairs each entry with one site at most: first in the same scope, then anywhere in the file."""
        self._new, spare = dict(self._found), list(self._file.entries.elements())
        for fields in (4, 3):
            offered = defaultdict(list)
            for entry in spare:
                offered[entry[:fields]].append(entry)
            for site, entry in list(self._new.items()):
                if offered[entry[:fields]]:
                    offered[entry[:fields]].pop()
                    del self._new[site]
            spare = [entry for entries in offered.values() for entry in entries]
        self._unmatched = Counter(spare)

    def update(self, *, adds: bool) -> tuple[int, int]:
        """Drops the entries that are fixed, adds the new if asked to, and returns both numbers."""
        if self._session.errors:
            raise BaselineError("the baseline was left as it is, because the check is incomplete")
        dropped, added = self.stale(), list(self._new.values()) if adds else []
        self._file.update(dropped, added)
        self._match()
        return dropped.total(), len(added)

    def set_aside(self) -> None:
        """Moves the known findings and skipped files of the plan to its `baselined`."""
        plan, remaining = self._plan, []
        for finding in plan.remaining:
            new = next((s for s in self._sites(finding) if (s.location, s.pass_name) in self._new), None)
            if new is None:
                plan.baselined.append(finding)
            else:
                remaining.append(replace(finding, location=new.location, message=new.message))
        known = [finding for finding in self._skipped if (finding.location, _SKIPPED) not in self._new]
        plan.remaining = sorted(remaining, key=lambda finding: finding.location)
        plan.baselined += known
        for finding in known:
            del plan.skipped[finding.location.path]

    def stale(self) -> Counter[Entry]:
        """The entries whose findings a `check` has looked for, and finds for no release.

        Ask before `set_aside`, which takes skipped files out of the plan.
        """
        if not self._unmatched:
            return Counter()
        absence, project = Absence(self._session, self._plan), self._plan.project
        paths = {
            self._name(path): path for path in project.selected | project.writable if project.reports_on(path)
        }
        stale, checked = Counter[Entry](), defaultdict[str, list[Entry]](list)
        digests_in = cache(possible_digests)
        for entry in self._unmatched.elements():
            path = paths.get(entry.path)
            if path is None:
                stale[entry] += entry.pass_name in (*absence.passes, _SKIPPED) and self._is_deleted(entry)
            elif entry.pass_name == _SKIPPED:
                stale[entry] += path not in self._plan.skipped and self._snapshot.file(path) is not None
            elif entry.pass_name in absence.passes and (file := self._snapshot.file(path)):
                if entry.digest not in digests_in(file):
                    stale[entry] += 1
                elif absence.has_checked(path):
                    checked[entry.pass_name].append(entry)
        for name, entries in checked.items():
            with contextlib.suppress(Unknown):
                hidden = self._hidden(absence, name, {paths[entry.path] for entry in entries})
                stale.update(_beyond(entries, hidden))
        return +stale

    def _is_deleted(self, entry: Entry) -> bool:
        path = Path(os.path.normpath(self._top / entry.path))
        was_sought = any(map(path.is_relative_to, self._session.settings.named))
        return (
            was_sought and not os.path.lexists(path) and not any(map(path.is_relative_to, self._plan.skipped))
        )

    def _hidden(self, absence: Absence, name: str, paths: set[Path]) -> list[Entry]:
        """The entries of the pass's findings that only other releases give."""
        rule = absence.passes[name]
        if rule.runs_once:
            return []
        others = set(absence.sites(rule, paths, Reach.OTHER_RELEASES))
        own = set(absence.sites(rule, paths, Reach.THIS_RUN)) if others else set()
        return [self._entry(location, name) for location in others - own]


def _beyond(entries: Sequence[Entry], needed: Sequence[Entry]) -> Iterator[Entry]:
    """The entries, less one for each of the needed, in any scope."""
    owed = Counter(entry[:3] for entry in needed)
    for entry in entries:
        owed[entry[:3]] -= 1
        if owed[entry[:3]] < 0:
            yield entry


def _as_finding(path: Path, cause: str) -> Finding:
    return Finding(_SKIPPED, Location(path, 1, 1, 1, 1, ""), cause, reason=cause)


def _top_for(baseline: Path, root: Path) -> Path:
    """The folder that entries start from: the top of the baseline's project, or else of the checked one."""
    own = find_root([baseline])
    return (
        own if is_top_of_project(own) or (root.is_relative_to(own) and not is_top_of_project(root)) else root
    )
