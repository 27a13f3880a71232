"""What a team has accepted: the findings in its baseline, and those that comments suppress."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import click

from codemods.cli.output import fail
from codemods.engine.plan import Plan
from codemods.engine.registry import broken_plugins, known_passes
from codemods.engine.session import Session
from codemods.engine.suppression import files_with_markers
from codemods.findings import display_path

if TYPE_CHECKING:  # most runs need no baseline and have no comment, so the rest is imported on demand
    from codemods.engine.baseline_file import BaselineFile


def read_baseline(session: Session, options: Mapping[str, Any]) -> "BaselineFile | None":
    """The baseline of this run, if it has one. Exits if that is unusable."""
    written, prunes = options.get("write_baseline"), options.get("prune_baseline")
    if sum(map(bool, (written, options["baseline"] or prunes, options["no_baseline"]))) > 1:
        raise click.UsageError("--write-baseline and --no-baseline each take no other option for a baseline")
    path = None if options["no_baseline"] else written or session.settings.baseline
    if path is None:
        if prunes:
            raise click.UsageError("--prune-baseline needs --baseline FILE, or the key `baseline`")
        return None
    from codemods.engine.baseline_file import BaselineError, BaselineFile

    try:
        return BaselineFile(path, may_be_new=bool(written), may_conflict=bool(written or prunes))
    except BaselineError as error:
        fail(str(error))


def settle_check(
    plan: Plan, session: Session, file: "BaselineFile | None", options: Mapping[str, Any]
) -> str:
    """Adds the notices to the plan, and sets its known findings aside. Returns what became of the file."""
    _note_comments(plan, session, seeks_unused=True)
    if file is None:
        return ""
    from codemods.engine.baseline import Baseline
    from codemods.engine.baseline_file import BaselineError

    baseline, outcome = Baseline(file, session, plan), ""
    if options["write_baseline"] or options["prune_baseline"]:
        try:
            dropped, added = baseline.update(adds=bool(options["write_baseline"]))
            outcome = (
                f"{display_path(file.path)}: {added} added, {dropped} pruned, {file.entries.total()} in all."
            )
        except BaselineError as error:
            session.errors[str(error)] = None
    else:
        plan.stale = baseline.stale().total()
    baseline.set_aside()
    return outcome


def settle_repair(plan: Plan, session: Session, file: "BaselineFile | None") -> None:
    """Adds the notices to the plan, and sets aside the known findings that it leaves."""
    _note_comments(plan, session, seeks_unused=False)
    if file:
        from codemods.engine.baseline import Baseline

        Baseline(file, session, plan).set_aside()


def _note_comments(plan: Plan, session: Session, *, seeks_unused: bool) -> None:
    if files := files_with_markers(session.project):
        from codemods.engine.idle_comments import unknown_suppressions, unused_suppressions

        known = [*(rule.name for rule in known_passes()), *(plugin.name for plugin in broken_plugins())]
        unused = unused_suppressions(files, known, session, plan) if seeks_unused else ()
        plan.notices = sorted({*unknown_suppressions(files, known), *unused})
