"""The `apply` and `undo` commands."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

import click

from codemods.cli.accepted import read_baseline, settle_repair
from codemods.cli.activity import Activity
from codemods.cli.options import (
    baseline_options,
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
    PROBLEMS,
    exit_after,
    fail,
    print_bytes,
    print_error,
    print_lines,
    print_patch,
    print_warning,
    width_of,
)
from codemods.cli.reviewing import Reviewer
from codemods.cli.shells import quoted
from codemods.engine import planning, writing
from codemods.engine.journal import Journal, JournalError, find_journal
from codemods.engine.plan import Plan
from codemods.findings import display_path
from codemods.report import text
from codemods.report.patch import patch_lines, readable_diff
from codemods.source.discovery import find_root
from codemods.source.notebook import is_notebook

_NEXT_AFTER_DRY_RUN = "Without `--dry-run` this is written, and `codemod verify SCRIPT` tries it first."


@click.command()
@paths_argument
@click.option("--dry-run", is_flag=True, help="Write nothing; print a patch to standard output.")
@click.option("-i", "--interactive", is_flag=True, help="Show each fix, of either grade, and ask.")
@review_option
@stdin_option
@baseline_options
@settings_options
@click.option(
    "--verify",
    "command_line",
    metavar='"SCRIPT ARGS"',
    help="Run this before and after, and on a good verdict write the fixes that it reaches.",
)
@run_options
def apply(
    paths: Sequence[Path],
    dry_run: bool,
    interactive: bool,
    review: bool,
    command_line: str | None,
    **options: Any,
) -> None:
    """Repair PATHS (default: the working directory) in place.

    With -, repair standard input and write it to standard output.
    """
    if buffer := read_stdin(paths, options):
        if interactive or command_line is not None:
            raise click.UsageError("standard input cannot be combined with --interactive or --verify")
        _filter(buffer, options, review=review, dry_run=dry_run)
    journal = Journal(find_root(paths or [Path()]))
    if dry_run:
        warn_if_unfinished(journal)
    else:
        _recover(journal)
    stamp = journal.stamp()
    with Activity() as activity:
        session = open_session(paths, options, activity)
        baseline = read_baseline(session, options)
        warn_of_unread(session.project)
        decide = Reviewer(activity, to_stderr=dry_run).decide if interactive else None
        plan = planning.plan_repair(session, review=review or interactive, decide=decide)
    status = CLEAN
    if command_line is not None:
        from codemods.cli.verifying import gate  # most runs need none of it

        plan, status = gate(command_line, plan, session, options, to_stderr=dry_run)
    settle_repair(plan, session, baseline)
    if status != CLEAN:
        exit_after(plan, session.settings, status)
    if dry_run:
        _show_changes(plan)
    else:
        writing.write(plan, journal, stamp)
    next_step = _NEXT_AFTER_DRY_RUN if dry_run else f"`{_undo_command(journal)}` takes this back."
    report = text.apply_report(
        plan,
        next_step,
        width_of(stderr=dry_run),
        repeat_arguments(paths, options),
        dry_run=dry_run,
        is_brief=interactive,
    )
    print_lines(report, to_stderr=dry_run)
    exit_after(plan, session.settings, _status(plan, dry_run))


def _status(plan: Plan, dry_run: bool) -> int:
    return PROBLEMS if plan.remaining or plan.skipped or (dry_run and plan.contents) else CLEAN


def _filter(buffer: tuple[Path, bytes], options: dict[str, Any], *, review: bool, dry_run: bool) -> NoReturn:
    """Repairs standard input to standard output, and exits.

    An editor replaces its buffer with the output, so whatever goes wrong, the text comes back.
    """
    path, result = buffer
    try:
        with Activity() as activity:
            session = open_session([], options, activity, buffer)
            baseline = read_baseline(session, options)
            warn_of_unread(session.project)
            plan = planning.plan_repair(session, review=review)
            settle_repair(plan, session, baseline)
        result = plan.change_of(path).after if path in plan.contents else result
    finally:
        if not dry_run:
            print_bytes(result)
    if dry_run:
        _show_changes(plan)
    width, scope = width_of(stderr=True), repeat_arguments([], options)
    print_lines(text.apply_report(plan, "", width, scope, dry_run=dry_run, is_brief=False), to_stderr=True)
    exit_after(plan, session.settings, _status(plan, dry_run))


def _show_changes(plan: Plan) -> None:
    print_patch(patch_lines(plan))
    for path in filter(is_notebook, sorted(plan.contents)):
        diff = readable_diff(path, plan.project.snapshot.contents[path], plan.contents[path])
        print_lines([*diff, ""], to_stderr=True)


def _recover(journal: Journal) -> None:
    try:
        if writing.recover(journal):
            print_warning("an earlier run was cut off; the fixes that it had half made are rolled back")
    except JournalError as error:
        fail(str(error))


def _undo_command(journal: Journal) -> str:
    found = find_journal(Path.cwd().resolve())
    return (
        "codemod undo"
        if found and found.root == journal.root
        else f"codemod undo {quoted([display_path(journal.root)])}"
    )


@click.command()
@click.argument("folder", default=".", type=click.Path(exists=True, file_okay=False, path_type=Path))
def undo(folder: Path) -> None:
    """Take back the last apply in the project at FOLDER, byte for byte."""
    journal = find_journal(folder.resolve())
    result = writing.Undone()
    if journal:
        _recover(journal)
        try:
            result = writing.undo(journal)
        except JournalError as error:
            fail(str(error))
    for refusal in result.refusals:
        print_error(refusal)
    restored = [text.printable(display_path(path)) for path in result.restored]
    summary = (
        f"Restored {text.count(len(restored), 'file')}."
        if restored or result.refusals
        else "Nothing to undo."
    )
    print_lines([*restored, summary])
    sys.exit(PROBLEMS if result.refusals else CLEAN)
