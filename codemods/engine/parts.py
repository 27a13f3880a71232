"""Runs the local passes on each part of a divided project, on as many cores as there are."""

import gc
from collections.abc import Iterator, Sequence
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
    """A fix of one part edits a file of another."""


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
        parts = parts_of(session.original) if local and is_wanted else []
        self._parts = [part for part in parts if not part.own.isdisjoint(session.project.selected)]
        self._done: dict[Part, tuple[dict[Path, bytes], Outcome]] = {}
        """For each part, its edited files as it has left them, and its outcome."""
        self.other_passes = [rule for rule in session.passes if not (self._parts and rule.is_local)]
        """Those that run on the whole project: all, unless it is divided."""

    def check(self, *, with_edits: bool) -> list[Outcome]:
        """What the local passes find."""
        snapshot = self._session.original.snapshot
        task = _Task(self._project, snapshot, self._settings, repairs=False, with_edits=with_edits)
        return [result.outcome for result in self._results(task, self._parts)]

    def repair(self, repair: Repair, *, review: bool) -> list[Outcome] | None:
        """Makes the fixes of all passes, and returns what the local ones leave. None if it cannot."""
        if not self._parts:
            return None
        # A part is analysed anew if its files change, so it waits for the passes that are likely to do that.
        passes = self._session.passes
        last = max(index for index, rule in enumerate(passes) if rule.is_local)
        early = sum(not rule.is_local for rule in passes[:last])
        step = partial(self._repair_changed, repair, review)
        try:
            repair.run_in_rounds([*self.other_passes[:early], step, *self.other_passes[early:]])
            step()
        except _Overlap:
            return None
        return [self._done[part][1] for part in self._parts]

    def _repair_changed(self, repair: Repair, review: bool) -> None:
        def edited(part: Part) -> dict[Path, bytes]:
            return {path: data for path, data in repair.program.snapshot.edited.items() if path in part.own}

        parts = [p for p in self._parts if p not in self._done or self._done[p][0] != edited(p)]
        task = _Task(self._project, repair.program.snapshot, self._settings, repairs=True, review=review)
        results = dict(zip(parts, self._results(task, parts), strict=True))
        if not all(part.own.issuperset(result.edits) for part, result in results.items()):
            raise _Overlap
        edits = {path: data for result in results.values() for path, data in result.edits.items()}
        repair.adopt(edits, [applied for result in results.values() for applied in result.applied])
        self._done |= {part: (edited(part), result.outcome) for part, result in results.items()}

    def _results(self, task: _Task, parts: Sequence[Part]) -> Iterator[_Result]:
        results = results_of(partial(_run, task), parts, self._settings.jobs)
        for number in range(1, len(parts) + 1):
            self._session.on_progress(f"Independent programs: group {number} of {len(parts)}")
            yield next(results)
        next(results, None)  # ends the workers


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
