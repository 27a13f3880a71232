"""The passes that can be selected: ours, then those that installed distributions declare."""

import contextlib
import os
import sys
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from codemods.api import Pass
from codemods.engine.focus import focused
from codemods.passes import PASSES
from codemods.source.discovery import Project

GROUP = "torch_codemods.passes"


class BrokenPlugin(NamedTuple):
    """An entry point that gives no usable pass, and why."""

    name: str
    message: str


def known_passes() -> tuple[Pass, ...]:
    """The built-in passes, then those of plug-ins."""
    return (*PASSES, *_plugins()[0])


def passes_near(selected: frozenset[Path]) -> tuple[Pass, ...]:
    """All passes, with the built-in ones limited to code that may run with the selected files."""
    return (*_built_in_near(selected), *_plugins()[0])


def passes_for(project: Project) -> tuple[Pass, ...]:
    """All passes; as `passes_near` if only some of the project's files are selected."""
    return (*built_in_passes(project), *_plugins()[0])


def built_in_passes(project: Project) -> Sequence[Pass]:
    """As `passes_for`, without the plug-ins."""
    return (
        PASSES if project.selected.issuperset(project.snapshot.scripts) else _built_in_near(project.selected)
    )


def _built_in_near(selected: frozenset[Path]) -> list[Pass]:
    return [
        focused(rule, lambda program, path: program.index.may_share_program(path, selected))
        for rule in PASSES
    ]


def broken_plugins() -> Sequence[BrokenPlugin]:
    return _plugins()[1]


@cache
def _plugins() -> tuple[list[Pass], list[BrokenPlugin]]:
    if not any(map(_may_declare_passes, sys.path)):
        return [], []
    from codemods.engine.plugins import load_plugins  # importlib.metadata is slow to import

    passes, failures = load_plugins(GROUP, [rule.name for rule in PASSES])
    return passes, [BrokenPlugin(*failure) for failure in failures]


def _may_declare_passes(folder: str) -> bool:
    """Whether a distribution here may declare passes. This spares most runs the real search."""
    try:
        names = os.listdir(folder or ".")  # noqa: PTH208
    except NotADirectoryError:
        return not folder.endswith(".exe")  # an archive; Windows puts the launcher itself on the path
    except OSError:
        return False
    for name in names:
        if name.lower().endswith((".dist-info", "egg-info")):
            with contextlib.suppress(OSError):
                if GROUP.encode() in Path(folder, name, "entry_points.txt").read_bytes():
                    return True
    return False
