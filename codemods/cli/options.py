"""The options that commands share, and the project that they describe."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from codemods.api import Pass
from codemods.cli.activity import Activity
from codemods.cli.completion import complete_pass_list, complete_path
from codemods.cli.output import fail, print_error, print_warning, standard_input
from codemods.cli.shells import Paths, quoted
from codemods.engine.journal import Journal
from codemods.engine.registry import broken_plugins, known_passes, passes_for
from codemods.engine.session import Session
from codemods.findings import display_path
from codemods.settings import SettingsError, load_settings
from codemods.source.configs import is_config
from codemods.source.discovery import Project, discover, find_root

_STDIN = Path("-")
_MOST_IGNORED = 10
_Decorator = Callable[[Callable[..., None]], Callable[..., None]]


def _together(*decorators: _Decorator) -> _Decorator:
    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def _comma_separated(_context: click.Context, _option: click.Parameter, values: Sequence[str]) -> list[str]:
    return [item.strip() for value in values for item in value.split(",") if item.strip()]


def _listing(name: str, metavar: str, description: str) -> _Decorator:
    complete = complete_pass_list if metavar == "PASS,..." else complete_path
    return click.option(
        name,
        multiple=True,
        metavar=metavar,
        callback=_comma_separated,
        shell_complete=complete,
        help=description,
    )


def format_option(*formats: str) -> _Decorator:
    """`--format`, with these choices beside text."""
    choice = click.Choice(["text", *formats])
    return click.option(
        "--format", "output_format", type=choice, default="text", help="How to print the result."
    )


paths_argument = click.argument(
    "paths",
    cls=Paths,
    nargs=-1,
    type=click.Path(exists=True, readable=False, allow_dash=True, path_type=Path),
)
review_option = click.option("--review", is_flag=True, help="Also make the fixes that involve a judgement.")
upgrade_option = click.option(
    "--upgrade", is_flag=True, help="Aim at the newest releases, whatever is pinned."
)
stdin_option = click.option(
    "--stdin-filename",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Read standard input, and take it for this file of the project.",
)
settings_options = _together(
    _listing("--select", "PASS,...", "Run only these passes."),
    _listing("--ignore", "PASS,...", "Do not run these passes."),
    _listing("--exclude", "PATTERN,...", "Leave out paths that match, as in .gitignore."),
    upgrade_option,
    click.option("--target-torch", metavar="VERSION", help="The oldest torch to write code for."),
    click.option("--target-transformers", metavar="VERSION", help="The transformers to write code for."),
    click.option(
        "--bowler",
        multiple=True,
        type=click.Path(exists=True, dir_okay=False, path_type=Path),
        help="Also run this Bowler query script, as one more pass.",
    ),
    click.option(
        "-j",
        "--jobs",
        type=click.IntRange(min=1),
        metavar="N",
        help="The most processes to use.  [default: one per core]",
    ),
    click.option("--exit-zero", is_flag=True, help="Exit with 0 even if problems remain."),
)
_FILE = click.Path(dir_okay=False, path_type=Path)
baseline_options = _together(
    click.option("--baseline", type=_FILE, help="Leave out the known findings that this file lists."),
    click.option("--no-baseline", is_flag=True, help="Report the findings of the configured baseline too."),
)
baseline_updates = _together(
    click.option("--write-baseline", type=_FILE, help="List today's findings in this file, as known."),
    click.option("--prune-baseline", is_flag=True, help="Drop what has been fixed from the baseline."),
)
run_options = _together(
    click.option(
        "--steps",
        type=click.IntRange(min=1),
        default=20,
        show_default=True,
        help="Optimizer updates to verify.",
    ),
    click.option(
        "--timeout",
        type=click.FloatRange(min=0, min_open=True),
        default=300,
        show_default=True,
        metavar="SECONDS",
        help="The time limit of each run.",
    ),
    click.option(
        "--python",
        metavar="PATH",
        help="The training environment's interpreter.  [default: the active environment's]",
    ),
    click.option(
        "--device",
        type=click.Choice(["auto", "cuda", "simulated"]),
        default="auto",
        show_default=True,
        help="What to run on.",
    ),
    click.option("--nproc", type=click.IntRange(min=1), metavar="N", help="Run N ranks, as torchrun would."),
    click.option("--allow-network", is_flag=True, help="Let the script reach the network."),
    click.option(
        "--no-sandbox",
        is_flag=True,
        help="Run unconfined: the script may reach the network and change your files.",
    ),
)


def read_stdin(paths: Sequence[Path], options: Mapping[str, Any]) -> tuple[Path, bytes] | None:
    """The file that standard input stands for, and its content."""
    name: Path | None = options["stdin_filename"]
    if name is None and _STDIN not in paths:
        return None
    if any(path != _STDIN for path in paths):
        raise click.UsageError("give either paths or standard input")
    return (name or _STDIN).resolve(), standard_input().read()


def repeat_arguments(paths: Sequence[Path], options: Mapping[str, Any]) -> str:
    """The arguments with which another command takes the same files and passes."""
    words = [str(path) for path in ([options["stdin_filename"]] if options["stdin_filename"] else paths)]
    words = [f"./{word}" if word.startswith("-") else word for word in words if word != "-"]
    for name in ("select", "ignore", "exclude", "bowler", "target_torch", "target_transformers", "baseline"):
        values = [options[name]] if isinstance(options[name], str | Path) else options[name] or ()
        words += [word for value in values for word in (f"--{name.replace('_', '-')}", str(value))]
    flags = ["--upgrade"] * options["upgrade"] + ["--no-baseline"] * options["no_baseline"]
    return quoted(([] if words == ["."] else words) + flags)


def open_session(
    paths: Sequence[Path],
    options: Mapping[str, Any],
    activity: Activity,
    buffer: tuple[Path, bytes] | None = None,
) -> Session:
    """Loads the settings, finds the files and selects the passes. Exits if the settings are invalid."""
    paths = [buffer[0]] if buffer else paths or [Path()]
    root, broken = find_root(paths), broken_plugins()
    scripts = _bowler_scripts(options.get("bowler", ()))
    # A configuration that names a broken plug-in must not keep the other passes from running.
    names = [*(rule.name for rule in known_passes()), *filter(None, (p.name for p in broken)), *scripts]
    given = {key.replace("_", "-"): value for key, value in options.items()}
    try:
        settings = load_settings(root, given, names)
    except SettingsError as error:
        for plugin in broken:
            print_error(plugin.message)
        fail(str(error))
    activity.show("Reading the files")
    project = discover(paths, root, settings.exclude, dict([buffer] if buffer else []))
    settings = replace(settings.near(project.selected), named=frozenset(path.resolve() for path in paths))
    activity.clear()
    passes = passes_for(project)
    if wanted := {name: path for name, path in scripts.items() if name not in options.get("ignore", ())}:
        # Naming a script selects it, whatever else is selected.
        settings = replace(settings, passes=settings.passes.union(wanted))
        passes += _bowler_passes(wanted, paths, project)
    order = [rule.name for rule in passes if rule.name in settings.passes]
    lines = {name: f"Pass {number} of {len(order)}: {name}" for number, name in enumerate(order, 1)}
    session = Session(project, settings, passes, lambda name: activity.show(lines.get(name, name)))
    session.errors.update(dict.fromkeys(plugin.message for plugin in broken))
    return session


def _bowler_scripts(files: Sequence[Path]) -> dict[str, Path]:
    """The scripts by the names of their passes, which alone have a colon."""
    named: dict[str, Path] = {}
    for path in files:
        name = "bowler:" + re.sub(r"[^\w.-]+", "-", path.stem)
        if not named.setdefault(name, path).samefile(path):
            fail(f"{named[name]} and {path} would both be the pass `{name}`; rename one")
    return named


def _bowler_passes(scripts: Mapping[str, Path], paths: Sequence[Path], project: Project) -> tuple[Pass, ...]:
    from codemods.engine.bowler.passes import bowler_pass  # most runs need none of it
    from codemods.engine.bowler.script import BowlerError, Script

    # A query that renames something would find that name in its own script too.
    files = project.selected - {path.resolve() for path in scripts.values()}
    # Filename filters must see the same names under `verify` and on standard input as under `apply`.
    targets = [display_path(path.resolve()) if path.is_absolute() else str(path) for path in paths]
    try:
        return tuple(bowler_pass(name, Script(path, targets), files) for name, path in scripts.items())
    except BowlerError as error:
        fail(str(error))


def warn_if_unfinished(journal: Journal) -> None:
    if journal.pending.exists():
        print_warning(
            "a run is writing to this project, or was cut off; `codemod apply` or `undo` clears that up"
        )


def warn_of_unread(project: Project) -> None:
    """Warns if no files were found, and of the ignored code and the notebook cells that are left out."""
    if not (project.selected or any(map(is_config, project.writable)) or project.unreadable):
        print_warning("found no Python files or notebooks; are they excluded, or in a .gitignore?")
    if project.ignored:
        named = ", ".join(map(display_path, project.ignored[:_MOST_IGNORED]))
        others = f" and {more} more" if (more := len(project.ignored[_MOST_IGNORED:])) else ""
        print_warning(
            f"a .gitignore leaves out code in {named}{others}, and there is no .git to tell whether it is "
            "tracked; name such a path to include it, or --exclude it"
        )
    for path, notebook in project.notebooks.items():
        for cause in notebook.left_out if path in project.selected else ():
            print_warning(f"{display_path(path)}: {cause}")
