"""One project as it is on disk, kept between edits, with the open buffers laid over it."""

import os
import time
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from codemods.analysis.program import Program
from codemods.engine.focus import focused
from codemods.engine.registry import known_passes, passes_near
from codemods.engine.session import Session
from codemods.lsp.survey import survey
from codemods.settings import Settings, SettingsError, load_settings
from codemods.source.configs import is_config
from codemods.source.discovery import discover
from codemods.source.folders import SKIPPED_FOLDERS
from codemods.source.ignoring import Patterns
from codemods.source.snapshot import Snapshot
from codemods.training.libraries import TORCH_MODELS

# Every derived snapshot searches the edited files anew, so with many of them a new base is cheaper.
_MOST_EDITED_FILES = 100
_UNNOTICED_SECONDS = 0.002
_PAUSE_PER_POLL = 100


class Root:
    """The settings, files and latest program of one project."""

    def __init__(self, folder: Path, options: Mapping[str, Any]) -> None:
        self.folder = folder
        self._options = options
        self.settings = Settings(passes=frozenset(rule.name for rule in known_passes()))
        self.settings_error: str | None = None
        """While there is one, the last good settings hold."""
        self._latest: Program | None = None
        self._linked: set[Path] = set()
        """The files whose subjects have had findings in an open file."""
        self._surveyed: frozenset[Path] = frozenset()
        self.read()

    def read(self) -> None:
        """Reads the settings and the files from disk again."""
        try:
            self.settings = load_settings(self.folder, self._options, [rule.name for rule in known_passes()])
            self.settings_error = None
        except SettingsError as error:
            self.settings_error = str(error)
        self._excluded = Patterns(self.settings.exclude)
        self._disk = discover([], self.folder)
        files = self._disk.snapshot.contents
        self.settings = self.settings.near(files)
        self._writable = frozenset(filter(self._is_included, files)) - self._disk.borrowed
        # A folder's time changes when a file is added to it.
        folders = {self.folder, *(path.parent for path in files)}
        packaging = (self.folder / "pyproject.toml", *(path for path, _ in self.settings.packaging))
        self._stamps = {name: _stamp(name) for name in map(str, (*files, *folders, *packaging))}
        self._next_poll = 0.0
        self._surveyed = frozenset()

    def has_changed(self, *, must_know: bool) -> bool:
        """Whether any file has changed on disk, for editors that watch none.

        Unless `must_know`, polling a large project gets a hundredth of the time.
        """
        if not must_know and time.monotonic() < self._next_poll:
            return False
        start = time.thread_time()
        changed = any(_stamp(name) != stamp for name, stamp in self._stamps.items())
        cost = time.thread_time() - start
        self._next_poll = time.monotonic() + cost * _PAUSE_PER_POLL if cost > _UNNOTICED_SECONDS else 0.0
        return changed

    def session(self, buffers: Mapping[Path, bytes], selected: Collection[Path]) -> Session:
        """A session with the buffers in place of their files, which reports on the selected ones."""
        on_disk = self._disk.snapshot.contents
        buffers = {path: data for path, data in buffers.items() if path in on_disk or not is_config(path)}
        included = frozenset(filter(self._is_included, buffers))
        program = self._latest = self._program({**on_disk, **buffers})
        project = replace(
            self._disk,
            snapshot=program.snapshot,
            selected=frozenset(path for path in included.intersection(selected) if not is_config(path)),
            writable=self._writable | included,
        )
        focus = {*buffers, *self._linked}
        passes = [focused(rule, lambda _, path: path in focus) for rule in known_passes()]
        return Session(project, self.settings, passes, program=program)

    def widen_focus(self, session: Session, should_stop: Callable[[], bool]) -> bool:
        """Surveys the closed files, and returns whether any has to be analysed too.

        It looks once for each file that is opened, and after each `read`.
        """
        selected = session.project.selected
        if selected <= self._surveyed:
            return False
        found = survey(session, passes_near(selected), selected | self._linked, should_stop)
        if found is None:
            return False
        self._surveyed = selected
        self._linked |= found
        return bool(found)

    def _is_included(self, path: Path) -> bool:
        if not path.is_relative_to(self.folder):
            return False
        inner = path.relative_to(self.folder)
        return SKIPPED_FOLDERS.isdisjoint(inner.parts) and not self._excluded.covers(inner)

    def _program(self, contents: Mapping[Path, bytes]) -> Program:
        """The program for these contents, derived from the last one where possible to keep its answers."""
        latest = self._latest
        is_alike = latest and (latest.settings, latest.snapshot.surroundings) == (
            self.settings,
            self._disk.snapshot.surroundings,
        )
        if latest and is_alike and latest.snapshot.contents.keys() <= contents.keys():
            edits = dict(contents.items() - latest.snapshot.contents.items())
            if len({*latest.snapshot.edited, *edits}) <= _MOST_EDITED_FILES:
                return latest.with_edits(edits) if edits else latest
        snapshot = Snapshot(self.folder, contents, self._disk.snapshot.surroundings)
        return Program(snapshot, self.settings, TORCH_MODELS)


def _stamp(name: str) -> tuple[int, int] | None:
    try:
        status = os.stat(name)  # noqa: PTH116  (twice as fast, for every file of the project)
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size
