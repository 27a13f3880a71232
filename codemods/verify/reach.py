"""Which of the changed code, and so which of the fixes, a run of the rewrite has reached."""

import itertools
from collections.abc import Collection, Iterator
from pathlib import Path

from codemods.engine.plan import Edits
from codemods.findings import Location, Promise, display_path
from codemods.source.notebook import is_notebook
from codemods.source.requirements import is_requirements
from codemods.verify.changes import CODE, Change
from codemods.verify.statements import Statement, changed_statements, counterparts, statements_of
from codemods.verify.trace import Site, Trace

_MOST_NAMED = 8


class Reach:
    def __init__(self, change: Change, trace: Trace) -> None:
        self._change = change
        self._trace = trace

    @property
    def is_complete(self) -> bool:
        """Whether every changed statement has run, and every fix has had the occasion to work."""
        return not any(self._missed()) and not any(self.lacks(c.promises) for c in self._change.claims)

    def has_any(self, *, by_declaration: bool) -> bool:
        """Whether changed code has run. An import may count only in a file that has no other change."""
        statements = self._change.statements
        for path in itertools.filterfalse(lists_requirements, self._trace.ran):
            if path not in statements or not any(statements.values()):  # settings, or only comments
                return True
            changed = statements[path].values()
            telling = [s for s in changed if by_declaration or not s.is_declaration] or changed
            if any(self._has_run(path, statement) for statement in telling):
                return True
        return False

    def lacks(self, promises: Collection[Promise]) -> str:
        """What the run would need to try a fix with these promises; empty if nothing."""
        trace = self._trace
        if Promise.MIXED_PRECISION in promises and not trace.uses_scaler:
            return "mixed precision was off"
        if Promise.RESUME in promises and "load" not in trace.kinds:
            return "no optimizer state was loaded"
        is_all_about_schedule = Promise.SCHEDULE in promises and Promise.MIXED_PRECISION not in promises
        if is_all_about_schedule and trace.schedulers and not trace.scheduler_steps:
            return "no scheduler stepped"
        return ""

    def has_fix(self, finding: Location, edits: Edits) -> bool:
        """Whether the fault's place and some code of its fix have run. The edits may be to any version."""
        if not self._has_passed(finding):
            return False
        written = [pair for path, versions in edits.items() for pair in self._written(path, *versions)]
        telling = [has_run for is_declaration, has_run in written if not is_declaration]
        if written:
            return any(telling or (has_run for _, has_run in written))
        return not self._trace.ran.isdisjoint(edits)

    def _written(self, path: Path, before: bytes, after: bytes) -> Iterator[tuple[bool, bool]]:
        """For each statement that an edit changes, whether it is a declaration and whether it has run."""
        if path.suffix in CODE:
            new, final = statements_of(after), statements_of(self._change.after.sources[path])
            places, watched = counterparts(new, final), self._change.statements.get(path, {})
            for index, statement in changed_statements(statements_of(before), new).items():
                ran = (self._has_run(path, watched.get(place, final[place])) for place in places[index])
                yield statement.is_declaration, any(ran)

    def _has_passed(self, finding: Location) -> bool:
        """False if the run has loaded the finding's file, but has missed what is written in its place."""
        path, change = finding.path, self._change
        if path not in self._trace.ran or path not in change.statements:
            return True
        old, final = (statements_of(version.sources[path]) for version in (change.before, change.after))
        index = sum(statement.line <= finding.line for statement in old) - 1
        places = counterparts(old, final)[index] if index >= 0 else ()
        written = list(filter(None, map(change.statements[path].get, places)))
        return not written or any(self._has_run(path, statement) for statement in written)

    def _has_run(self, path: Path, statement: Statement) -> bool:
        return any(Site(path, line) in self._trace.lines for line in statement.signs)

    def _missed(self) -> Iterator[str]:
        for path in sorted(path for path in self._change.after.changed if not lists_requirements(path)):
            changed = self._change.statements.get(path, {}).values()
            lines = dict.fromkeys(s.line for s in changed if not self._has_run(path, s))
            if path not in self._trace.ran or (lines and is_notebook(path)):
                yield display_path(path)
            elif lines:
                yield f"{display_path(path)}:{_some(list(map(str, lines)), ',')}"

    def notes(self) -> list[str]:
        missed = list(self._missed())
        return (
            [f"Changed code that the rewrite's run did not reach: {_some(missed, '; ')}."] if missed else []
        )


def _some(names: list[str], separator: str) -> str:
    more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return separator.join(names[:_MOST_NAMED]) + more


def lists_requirements(path: Path) -> bool:
    """Whether the file says what to install, which no run tries."""
    return is_requirements(path) or path.name == "setup.py"
