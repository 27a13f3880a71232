"""Lays out the scratch folder of a run: the mirror of the project, with one version of its code."""

import os
from collections.abc import Mapping
from pathlib import Path

from codemods.source import magics
from codemods.source.folders import is_foreign_folder
from codemods.source.notebook import is_notebook

# Folders are mirrored entry by entry up to this many, so that walking them works; the rest are linked whole.
_MOST_LINKS = 20_000
# A shell cannot write through a link, so the first small files that look like its logs are copied.
_LOG_SUFFIXES, _LARGEST_LOG, _MOST_LOGS = (".log", ".out", ".err", ".txt"), 1_000_000, 100


def lay_out(scratch: Path, root: Path, sources: Mapping[Path, bytes | None]) -> None:
    """`sources` has None for a file that this version lacks."""
    from codemods.verify.probe.mirror import Mirror  # it needs `posix`, which Windows lacks

    (scratch / "tmp").mkdir(parents=True)
    mirror = Mirror(scratch / "files")
    folders, links, logs = [root], 0, list[str]()
    for folder in folders:
        try:
            entries = list(os.scandir(folder))
        except OSError:
            continue
        if (links := links + len(entries)) > _MOST_LINKS:
            break
        mirror.opened_up(str(folder))
        inner = (Path(entry) for entry in entries if entry.is_dir(follow_symlinks=False))
        folders += (path for path in inner if not is_foreign_folder(path) and path != scratch.parent)
        logs += (entry.path for entry in entries if entry.name.endswith(_LOG_SUFFIXES) and entry.is_file())
    for log in logs[:_MOST_LOGS]:
        if Path(log).stat().st_size <= _LARGEST_LOG and os.access(log, os.R_OK):
            mirror.writable(log, keep_content=True)
    for path, data in sources.items():
        entry = Path(mirror.entry(str(path)))
        entry.unlink(missing_ok=True)
        if data is not None:
            entry.parent.mkdir(parents=True, exist_ok=True)
            entry.write_bytes(magics.runnable(data.decode()).encode() if is_notebook(path) else data)
