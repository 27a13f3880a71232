"""The entry of the pre-commit hooks: `codemod`, less the named files that the project excludes.

`codemod` takes every file that is named outright, and pre-commit names all that are staged.
"""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from codemods.cli.activity import Activity
from codemods.cli.commands import main
from codemods.cli.options import open_session
from codemods.source.discovery import find_root


def _found_in(folder: Path, paths: Sequence[Path], options: Mapping[str, Any]) -> list[Path]:
    project = open_session([folder], options, Activity()).project
    found = project.selected | project.unreadable.keys()
    return [path for path in paths if path.resolve() in found]


def _without_excluded(command: Callable[..., None]) -> Callable[..., None]:
    def run(paths: Sequence[Path], **options: Any) -> None:
        # The repository decides first: vendored code often looks like a project of its own.
        paths = _found_in(Path(), paths, options)
        if paths and (root := find_root(paths)) != Path.cwd().resolve():
            paths = _found_in(root, paths, options)
        if paths:
            command(paths, **options)

    return run


if __name__ == "__main__":
    for hooked in (main.commands["check"], main.commands["apply"]):
        hooked.callback = hooked.callback and _without_excluded(hooked.callback)
    main(prog_name="codemod")
