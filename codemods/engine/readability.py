"""Finds the selected files that cannot be decoded or parsed."""

import contextlib
import os
import signal
import sys
from collections.abc import Sequence
from pathlib import Path

from codemods.engine.suppression import asks_to_be_skipped
from codemods.settings import Settings
from codemods.source.decoding import SourceError, decode, is_plain
from codemods.source.discovery import Project
from codemods.source.file import parse

# Parsing is most of the cost on a large tree, so there only the files that are named or needed are parsed.
_PARSE_ALL_UP_TO_BYTES = 4_000_000
_BYTES_WORTH_A_PROCESS = 400_000


def unusable_files(project: Project, settings: Settings) -> tuple[dict[Path, str], int]:
    """The cause for each selected file that cannot be decoded or parsed, and how many were only decoded."""
    snapshot, contents = project.snapshot, project.snapshot.contents
    found: dict[Path, str | None] = {
        p: cause for p, cause in snapshot.failures.items() if p in project.selected
    }
    untried = {path for path in project.selected if not snapshot.has_tried(path)}
    is_small = sum(len(contents[path]) for path in project.selected) <= _PARSE_ALL_UP_TO_BYTES
    parsed = list(untried if is_small else untried & settings.named)
    causes = _parse_all([contents[path] for path in parsed], settings.jobs or os.cpu_count() or 1)
    found.update(zip(parsed, causes, strict=True))
    left = untried.difference(parsed)
    found.update(
        (path, _cause(contents[path], parses=False)) for path in left if not is_plain(contents[path])
    )
    unusable = {
        path: cause for path, cause in found.items() if cause and not asks_to_be_skipped(contents[path])
    }
    return unusable, sum(not found.get(path) for path in left)


def _parse_all(files: Sequence[bytes], jobs: int) -> list[str | None]:
    """Why each file cannot be parsed, or None. Such results are cheap to send between processes."""
    jobs = min(jobs, sum(map(len, files)) // _BYTES_WORTH_A_PROCESS)
    if jobs > 1 and sys.platform == "linux":  # elsewhere a process takes longer to start
        from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
        from multiprocessing import get_context

        with (
            contextlib.suppress(OSError, NotImplementedError, BrokenExecutor),  # a sandbox may forbid them
            ProcessPoolExecutor(
                jobs, get_context("fork"), signal.signal, (signal.SIGINT, signal.SIG_IGN)
            ) as pool,
        ):
            return list(pool.map(_cause, files, chunksize=16))
    return list(map(_cause, files))


def _cause(data: bytes, *, parses: bool = True) -> str | None:
    try:
        text, _ = decode(data)
        if parses:
            parse(text)
    except SourceError as error:
        return str(error)
    return None
