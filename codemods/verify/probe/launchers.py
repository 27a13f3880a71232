"""Reads a command line that starts Python, directly or through a launcher such as torchrun."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

PROGRAMS = ("python", "python3", "torchrun", "accelerate", "deepspeed")
_LAUNCHER_MODULES = ("torch.distributed.launch", "torch.distributed.run", "accelerate.commands.launch")
_PROCESS_COUNTS = ("nproc_per_node", "num_processes", "num_gpus")
_ENOUGH_PROCESSES = 2
"""More show nothing new, and each holds a copy of the model."""


class Command(NamedTuple):
    script: str | None
    module: str | None
    arguments: Sequence[str]
    processes: int = 0
    """How many a launcher starts; 0 if there is no launcher."""
    environment: Sequence[tuple[str, str]] = ()
    """Names and values that the launcher sets."""


def starts_python(word: str) -> bool:
    return Path(word).name in PROGRAMS or bool(re.fullmatch(r"python3\.\d+", Path(word).name))


def parse(words: Sequence[str]) -> Command | None:
    """The script or module that the command runs. None for `python -c` and the like."""
    program, rest = Path(words[0]).name, list(words[1:])
    if not program.startswith("python"):
        return _launched(program, rest)
    while rest and rest[0].startswith("-") and rest[0] not in ("-m", "-c", "-"):
        del rest[: 2 if rest[0] in ("-W", "-X") else 1]
    if rest[:1] == ["-m"] and rest[1:]:
        return (
            _launched(rest[1], rest[2:]) if rest[1] in _LAUNCHER_MODULES else Command(None, rest[1], rest[2:])
        )
    return Command(rest[0], None, rest[1:]) if rest and not rest[0].startswith("-") else None


def _launched(launcher: str, words: list[str]) -> Command | None:
    start = next(
        (i for i, word in enumerate(words) if word.endswith(".py") or word in ("-m", "--module")), None
    )
    if start is None or (words[start].startswith("-") and not words[start + 1 :]):
        return None
    parts = [part for word in words[:start] for part in word.split("=", 1)]
    options = {name.lstrip("-").replace("-", "_"): value for name, value in zip(parts, parts[1:])}
    stated = next((options[name] for name in _PROCESS_COUNTS if options.get(name, "").isdigit()), "1")
    processes = min(int(stated), _ENOUGH_PROCESSES)
    precision = (
        [("ACCELERATE_MIXED_PRECISION", options["mixed_precision"])] if "mixed_precision" in options else []
    )
    if launcher.startswith("accelerate") and processes == 1:
        processes = 0  # it runs the script plainly
    if words[start].startswith("-"):
        return Command(None, words[start + 1], words[start + 2 :], processes, precision)
    return Command(words[start], None, words[start + 1 :], processes, precision)
