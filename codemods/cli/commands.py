"""The commands."""

import atexit
import gc
import os
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from codemods import __version__
from codemods.cli.accepted import read_baseline, settle_check
from codemods.cli.activity import Activity
from codemods.cli.applying import apply, undo
from codemods.cli.completion import complete_pass, complete_path
from codemods.cli.options import (
    baseline_options,
    baseline_updates,
    format_option,
    open_session,
    paths_argument,
    read_stdin,
    repeat_arguments,
    review_option,
    run_options,
    settings_options,
    stdin_option,
    warn_if_unfinished,
    warn_of_unread,
)
from codemods.cli.output import (
    CLEAN,
    FAILED,
    INTERRUPTED,
    PROBLEMS,
    exit_after,
    fail,
    print_bytes,
    print_error,
    print_lines,
    print_warning,
    standard_input,
    width_of,
)
from codemods.cli.serving import lsp
from codemods.engine import planning
from codemods.engine.journal import Journal
from codemods.engine.plan import Plan
from codemods.engine.registry import broken_plugins, known_passes
from codemods.engine.session import Session
from codemods.report import manual, text
from codemods.report.json_format import as_json
from codemods.settings import suggestion

# A long `elif` chain is a deep tree. On Windows the stack is smaller, and the parser would overflow it.
_DEEPEST_CALLS = 5_000 if sys.platform == "win32" else 30_000


class _Commands(click.Group):
    def main(self, *arguments: Any, **options: Any) -> Any:
        # On Windows, click would make `--exclude *_old.py` exclude one match, and repair the others.
        return super().main(*arguments, **{"windows_expand_args": False, **options})

    def invoke(self, ctx: click.Context) -> Any:
        """Runs the command. Left alone, an interruption or a crash would exit with 1, as findings do."""
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            print_error("interrupted")
            sys.exit(INTERRUPTED)
        except (click.ClickException, click.exceptions.Exit, BrokenPipeError):
            raise
        except Exception as error:
            fail(f"internal error: {type(error).__name__}: {error}")


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, "-V", "--version", message="codemod %(version)s")
def main() -> None:
    """Find and repair faults in PyTorch training code."""
    sys.setrecursionlimit(max(sys.getrecursionlimit(), _DEEPEST_CALLS))
    gc.set_threshold(10_000_000)  # syntax trees are large, cyclic and long-lived
    atexit.register(gc.freeze)  # spares a last collection of them all
    for stream in (sys.stdout, sys.stderr):
        if reconfigure := getattr(stream, "reconfigure", None):
            reconfigure(errors="backslashreplace")


main.add_command(apply)
main.add_command(undo)
main.add_command(lsp)


@main.command()
@paths_argument
@format_option("json", "sarif", "github")
@stdin_option
@baseline_options
@baseline_updates
@settings_options
def check(paths: Sequence[Path], output_format: str, **options: Any) -> None:
    """List the problems in PATHS (default: the working directory)."""
    buffer = read_stdin(paths, options)
    if buffer and (options["write_baseline"] or options["prune_baseline"]):
        raise click.UsageError("a baseline cannot be changed from standard input")
    with Activity() as activity:
        session = open_session(paths, options, activity, buffer)
        baseline = read_baseline(session, options)
        warn_if_unfinished(Journal(session.project.snapshot.root))
        warn_of_unread(session.project)
        plan = planning.check(session, with_edits=output_format == "sarif")
        outcome = settle_check(plan, session, baseline, options)
        plan.errors = list(session.errors)
        report = _report(plan, session, output_format, repeat_arguments(paths, options))
    if output_format == "text":
        print_lines(report)
    else:  # programs expect UTF-8, which a pipe on Windows is not
        print_bytes("".join(f"{line}\n" for line in report).encode(errors="backslashreplace"))
    if outcome:
        print_lines([text.printable(outcome)], to_stderr=True)
    if output_format == "github" and (summary := os.environ.get("GITHUB_STEP_SUMMARY")):
        _add_to_summary(plan, Path(summary), repeat_arguments(paths, options))
    exit_after(plan, session.settings, PROBLEMS if plan.remaining or plan.skipped else CLEAN)


def _report(plan: Plan, session: Session, output_format: str, scope: str) -> list[str]:
    if output_format == "sarif":
        from codemods.report.sarif import as_sarif

        return [as_sarif(plan, session)]
    if output_format == "github":
        from codemods.report.github import workflow_commands

        return list(workflow_commands(plan))
    return [as_json(plan)] if output_format == "json" else list(text.check_report(plan, width_of(), scope))


def _add_to_summary(plan: Plan, path: Path, scope: str) -> None:
    from codemods.report.job_summary import job_summary

    try:
        with path.open("ab") as stream:
            stream.write(job_summary(plan, scope, os.environ, stream.tell()))
    except OSError as error:
        print_warning(f"the job summary was not written: {error}")


@main.command()
@click.argument("words", nargs=-1, metavar="SCRIPT [-- ARGS]", shell_complete=complete_path)
@click.option("-m", "module", metavar="MODULE", help="Run a module instead of a script.")
@click.option("--against", metavar="REV", help="Compare the working tree with this git revision instead.")
@run_options
@format_option("json")
@click.option(
    "--plot",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Draw loss and learning rate to this file.",
)
@review_option
@settings_options
def verify(
    words: Sequence[str], module: str | None, against: str | None, plot: Path | None, **options: Any
) -> None:
    """Run SCRIPT as it is and as repaired, and compare the runs.

    This executes your code. It runs in a sandbox with no network, and your files stay as they are.

    SCRIPT is a Python file, a notebook or a shell script. After --, it may be a whole `torchrun` or
    `accelerate launch` line.
    """
    from codemods.cli.verifying import verify_script  # most runs need none of it

    verify_script(words, module, against, plot, options)


@main.command(context_settings={"ignore_unknown_options": True})
@click.argument("words", nargs=-1, metavar="[PASS | MESSAGE | -]", shell_complete=complete_pass)
def explain(words: Sequence[str]) -> None:
    """Describe a pass, or find the passes for an error message.

    Without an argument, list the passes. With -, read the message from standard input.
    """
    width = shutil.get_terminal_size().columns
    query = standard_input().read().decode(errors="replace") if words == ("-",) else " ".join(words)
    passes = known_passes()
    found = manual.passes_for(query, passes)
    for plugin in broken_plugins():
        print_error(plugin.message)
    if not words:
        print_lines(manual.listing(passes, width))
    elif len(found) == 1:
        print_lines(manual.explanation(found[0], width))
    elif found:
        advice = "`codemod check` tells which of these your code has; `codemod explain PASS` says more."
        print_lines([*manual.listing(found, width), "", advice])
    elif len(query.split()) == 1:
        fail(f"unknown pass {query!r}{suggestion(query, [rule.name for rule in passes])}")
    else:
        print_lines(["No pass is known for this message. `codemod explain` lists them all."])
        sys.exit(PROBLEMS)
    sys.exit(FAILED if broken_plugins() else CLEAN)
