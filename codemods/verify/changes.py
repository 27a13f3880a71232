"""The two versions of a project to compare, and what the rewrite claims to do."""

import difflib
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from codemods.findings import Promise
from codemods.verify.runner import Version
from codemods.verify.statements import Statement, changed_statements, statements_of
from codemods.verify.trace import Site, Trace

CODE = (".py", ".ipynb")
CADENCES = frozenset({Promise.STEP_PER_UPDATE, Promise.STEP_PER_EPOCH})


class Claim(NamedTuple):
    """What one fix promises."""

    paths: frozenset[Path]
    promises: frozenset[Promise]
    pass_name: str | None = None


@dataclass(frozen=True)
class Change:
    before: Version
    after: Version
    claims: tuple[Claim, ...] = ()

    def promises_in(self, trace: Trace) -> frozenset[Promise]:
        """Those of the fixes whose code the run has reached."""
        reached = (claim for claim in self.claims if not claim.paths.isdisjoint(trace.ran))
        return frozenset(promise for claim in reached for promise in claim.promises)

    def passes_in(self, trace: Trace) -> set[str]:
        """The passes whose fixes the run has reached."""
        return {c.pass_name for c in self.claims if c.pass_name and not c.paths.isdisjoint(trace.ran)}

    def cadences_at(self, site: Site) -> frozenset[Promise]:
        """How often a scheduler step that the rewrite has written here may run."""
        own = [c.promises for c in self.claims if site.path in c.paths and Promise.SCHEDULE in c.promises]
        return frozenset().union(*(promises & CADENCES or CADENCES for promises in own)) or CADENCES

    def has_written(self, site: Site | None) -> bool:
        """Whether the rewrite has added or changed this line of its own version."""
        return site is not None and site.line in self._new_lines.get(site.path, ())

    def touches(self, name: str) -> bool:
        """Whether the name stands in a line that only one of the versions has."""
        for path in self.after.changed:
            old, new = (
                set((version.sources.get(path) or b"").splitlines()) for version in (self.before, self.after)
            )
            if any(name.encode() in re.findall(rb"\w+", line) for line in old ^ new):
                return True
        return False

    @cached_property
    def statements(self) -> dict[Path, dict[int, Statement]]:
        """The changed statements of each file of code, by their index in the rewrite."""
        return {
            path: changed_statements(*(statements_of(v.sources.get(path)) for v in (self.before, self.after)))
            for path in self.after.changed
            if path.suffix in CODE
        }

    @property
    def watched(self) -> dict[Path, list[range]]:
        return {path: [s.signs for s in changed.values()] for path, changed in self.statements.items()}

    @cached_property
    def _new_lines(self) -> dict[Path, set[int]]:
        found: dict[Path, set[int]] = {}
        for path in self.after.changed:
            old, new = (
                (version.sources.get(path) or b"").splitlines() for version in (self.before, self.after)
            )
            edits = difflib.SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
            found[path] = {
                line + 1 for tag, _, _, start, end in edits if tag != "equal" for line in range(start, end)
            }
        return found
