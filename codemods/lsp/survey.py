"""A finding nearly always lies in the file of its subject. A survey between edits finds the exceptions."""

import contextlib
from collections.abc import Callable, Iterable, Set
from pathlib import Path

from codemods.api import Pass
from codemods.engine.focus import paths_in
from codemods.engine.session import Session
from codemods.findings import Finding


def survey(
    session: Session, passes: Iterable[Pass], known: Set[Path], should_stop: Callable[[], bool]
) -> set[Path] | None:
    """The other files whose subjects have findings in the selected ones. None if it was cut short."""
    program, selected = session.original.screen, session.project.selected
    found: set[Path] = set()
    for rule in (rule for rule in passes if rule.name in session.settings.passes):
        subjects: list[object] = []
        with contextlib.suppress(Exception):  # the session has met and reported the same
            subjects = list(rule.subjects(program))
        for subject in subjects:
            if should_stop():
                return None
            with contextlib.suppress(Exception):  # `codemod check` reports failures in closed files
                if (paths := paths_in(subject)) and paths.isdisjoint(known):
                    if any(_touches(finding, selected) for finding in rule.inspect(program, subject)):
                        found |= paths
    return found


def _touches(finding: Finding, paths: Set[Path]) -> bool:
    return any(site.location.path in paths for site in (finding, *finding.related))
