"""Finds the selected files that cannot be decoded or parsed."""

from collections.abc import Mapping
from pathlib import Path

from codemods.engine.suppression import asks_to_be_skipped
from codemods.engine.workers import CAN_FORK, results_of
from codemods.settings import Settings
from codemods.source.decoding import SourceError, decode, is_plain
from codemods.source.discovery import Project
from codemods.source.file import parse

# Parsing is most of the cost on a large tree, so there only the files that are named or needed are parsed.
_PARSE_ALL_UP_TO_BYTES = 4_000_000
_BYTES_WORTH_PROCESSES = 800_000


def unusable_files(
    project: Project, settings: Settings, tried: Mapping[Path, str | None]
) -> tuple[dict[Path, str], int]:
    """The cause for each selected file that cannot be decoded or parsed, and how many were only decoded.

    `tried` has the files that the passes have parsed, each with the cause if that failed.
    """
    contents = project.snapshot.contents
    found = {path: cause for path, cause in tried.items() if path in project.selected}
    untried = project.selected.difference(tried)
    is_small = sum(len(contents[path]) for path in project.selected) <= _PARSE_ALL_UP_TO_BYTES
    parsed = list(untried if is_small else untried & settings.named)
    files = [contents[path] for path in parsed]
    jobs = settings.jobs if CAN_FORK and sum(map(len, files)) > _BYTES_WORTH_PROCESSES else 1
    found.update(zip(parsed, results_of(_cause, files, jobs, chunk=16), strict=True))
    left = untried.difference(parsed)
    found.update(
        (path, _cause(contents[path], parses=False)) for path in left if not is_plain(contents[path])
    )
    unusable = {
        path: cause for path, cause in found.items() if cause and not asks_to_be_skipped(contents[path])
    }
    return unusable, sum(not found.get(path) for path in left)


def _cause(data: bytes, *, parses: bool = True) -> str | None:
    try:
        text, _ = decode(data)
        if parses:
            parse(text)
    except SourceError as error:
        return str(error)
    return None
