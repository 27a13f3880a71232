"""Runs the local passes on each part of a divided project, on as many cores as there are."""

import contextlib
import gc
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from codemods.analysis.program import Program
from codemods.engine.division import Part, parts_of
from codemods.engine.focus import focused
from codemods.engine.outcome import Outcome, outcome_of
from codemods.engine.plan import Applied, place_of
from codemods.engine.registry import built_in_passes
from codemods.engine.repairing import Repair
from codemods.engine.session import Session
from codemods.engine.workers import results_of
from codemods.settings import Settings
from codemods.source.discovery import Project
from codemods.source.snapshot import Snapshot
from codemods.training.libraries import TORCH_MODELS


class _Overlap(Exception):
    """A fix of one part edits a file of another, so the project has to be taken whole."""


@dataclass(frozen=True)
class _Task:
    """What is asked of every part."""

    project: Project
    snapshot: Snapshot
    """The files, with the edits so far."""
    settings: Settings
    repairs: bool
    review: bool = False
    with_edits: bool = False


@dataclass(frozen=True)
class _Result:
    outcome: Outcome
    edits: dict[Path, bytes]
    applied: Sequence[Applied]


class Parts:
    """The parts of a session's project that have selected files."""

    def __init__(self, session: Session, *, is_wanted: bool = True) -> None:
        self._session = session
        local = frozenset(rule.name for rule in session.passes if rule.is_local)
        self._settings = replace(session.settings, passes=local)
        self._project = replace(session.project, notebooks={})  # their outputs may be large
        parts = parts_of(session.original) if local and is_wanted and not session.is_warm else []
        self._parts = [part for part in parts if not part.own.isdisjoint(session.project.selected)]
        self._done: dict[Part, _Result] = {}
        """Each part's last result, with all the edits that it has seen."""
        self.other_passes = [rule for rule in session.passes if not (self._parts and rule.is_local)]
        """Those that run on the whole project: all, unless it is divided."""

    def check(self, *, with_edits: bool) -> list[Outcome]:
        """What the local passes find in the parts."""
        snapshot = self._session.original.snapshot
        task = _Task(self._project, snapshot, self._settings, repairs=False, with_edits=with_edits)
        try:
            return [result.outcome for result in self._results(task, self._parts)]
        except _Overlap:
            self.other_passes = self._session.passes
            return []

    def repair(self, repair: Repair, *, review: bool) -> list[Outcome]:
        """Makes the fixes of all passes, and returns what the local ones leave in the parts."""
        passes = self._session.passes
        if self._parts:
            # A part is analysed anew if its files change, so it waits for the passes that may do that.
            last = max(index for index, rule in enumerate(passes) if rule.is_local)
            early = sum(not rule.is_local for rule in passes[:last])
            step = partial(self._repair_outdated, repair, review)
            with contextlib.suppress(_Overlap):
                repair.run_in_rounds([*self.other_passes[:early], step, *self.other_passes[early:]])
                step()
                return [self._done[part].outcome for part in self._parts]
        self.other_passes = passes
        repair.run_in_rounds(passes)
        return []

    def _repair_outdated(self, repair: Repair, review: bool) -> None:
        snapshot = repair.program.snapshot
        parts = [p for p in self._parts if p not in self._done or self._is_outdated(p, snapshot.edited)]
        task = _Task(self._project, snapshot, self._settings, repairs=True, review=review)
        results = list(self._results(task, parts))
        edits = {path: data for result in results for path, data in result.edits.items()}
        for part, result in zip(parts, results, strict=True):
            self._done[part] = replace(result, edits={**snapshot.edited, **result.edits})
        repair.adopt(edits, [applied for result in results for applied in result.applied])

    def _is_outdated(self, part: Part, edited: Mapping[Path, bytes]) -> bool:
        """Whether there have been edits since to its files, or to another whose lines its findings cite."""
        last = self._done[part]
        changed = {path for path, data in edited.items() if last.edits.get(path) != data}
        cited = "".join(map(repr, last.outcome.remaining))
        return any(path in part.own or f"{path.name}:" in cited for path in changed & part.searched)

    def _results(self, task: _Task, parts: Sequence[Part]) -> Iterator[_Result]:
        """Each part's result. Raises _Overlap."""
        with contextlib.closing(results_of(partial(_run, task), parts, self._settings.jobs)) as results:
            for number, part in enumerate(parts, 1):
                self._session.on_progress(f"Independent programs: group {number} of {len(parts)}")
                result = next(results)
                if not part.own.issuperset({*result.edits, *result.outcome.touched}):
                    raise _Overlap
                yield result


def program_of(part: Part, snapshot: Snapshot, settings: Settings) -> Program:
    """The program as one part sees it, with nothing worked out yet."""
    return Program(snapshot.searching(part.searched), settings, TORCH_MODELS)


def _run(task: _Task, part: Part) -> _Result:
    """The part's result. One that searches the whole project does that only for the passes that need it."""
    if len(part.searched) == len(task.snapshot.scripts):
        # Other programs may rule a finding out, but they hold no evidence for one.
        alone = _analyse(task, Part(part.own, part.own))
        findings = (*alone.outcome.remaining, *(applied.finding for applied in alone.applied))
        names = frozenset(name for _, name in (*map(place_of, findings), *alone.outcome.hidden))
        result = _analyse(replace(task, settings=replace(task.settings, passes=names)), part)
        if result.edits == alone.edits and not (alone.outcome.errors or alone.outcome.skipped):
            result.outcome.parsed |= alone.outcome.parsed
            return result
    return _analyse(task, part)


def _analyse(task: _Task, part: Part) -> _Result:
    gc.collect(0)  # frees the trees of the part before
    passes = [
        focused(rule, lambda _program, path: path in part.own) for rule in built_in_passes(task.project)
    ]
    program = program_of(part, task.snapshot, task.settings)
    session = Session(task.project, task.settings, passes, program=program)
    repair = Repair(session, task.review)
    repair.run_in_rounds(session.passes if task.repairs else ())
    outcome = outcome_of(session, repair.program, session.passes, with_edits=task.with_edits)
    return _Result(outcome, dict(repair.program.snapshot.edited), repair.applied)
