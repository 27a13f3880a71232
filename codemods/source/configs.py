"""The JSON files that scripts name as their DeepSpeed config.

To `ast`, JSON is one expression in which `true`, `false` and `null` are names. So a config is parsed and
edited like any other file, but it is never searched or imported.
"""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from codemods.source.searching import find

_LARGEST_CONFIG = 100_000  # a larger file is data
_FILE_NAME = re.compile(rb"""(?:["']|\}/)([^"'{}\r\n\0]*\.json)["']""")
_FOLDER_NAME = re.compile(rb"""(?:["']|\}/)([\w.][\w./-]*)(?=["'])""")


def is_config(path: Path) -> bool:
    """Whether the path is a JSON config rather than Python code."""
    return str(path).endswith(".json")


def starting_folders(script: Path, root: Path) -> list[Path]:
    """The folders that a relative path in the script may start from."""
    return list(dict.fromkeys((script.parent, root, Path.cwd().resolve())))


def named_configs(scripts: Mapping[Path, bytes], root: Path) -> Iterator[Path]:
    """The existing JSON files that the scripts which mention DeepSpeed may name."""
    for script, data in scripts.items():
        if find(data, b".json") < 0 or b"deepspeed" not in data.lower():
            continue
        lines = b"\n".join(line for line in data.splitlines() if b".json" in line)
        names = set(map(os.fsdecode, _FILE_NAME.findall(lines)))
        # A path may be joined from pieces, so the script's other strings are tried as folders.
        pieces = set(map(os.fsdecode, _FOLDER_NAME.findall(data))) if names else set()
        folders = set(starting_folders(script, root))
        for _ in range(2):
            joined = (os.path.normpath(f"{folder}/{piece}") for folder in folders for piece in pieces)
            folders |= set(map(Path, filter(os.path.isdir, joined)))
        for path in (Path(os.path.normpath(folder / name)) for folder in folders for name in names):
            if _is_small_file(path):
                yield path


def _is_small_file(path: Path) -> bool:
    try:
        return path.is_file() and path.stat().st_size <= _LARGEST_CONFIG
    except OSError:
        return False
