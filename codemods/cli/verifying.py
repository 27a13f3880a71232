"""Runs a verification for `codemod verify` and `codemod apply --verify`."""

import importlib.util
import os
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NoReturn

from codemods.cli.activity import Activity
from codemods.cli.options import open_session
from codemods.cli.output import CLEAN, INCONCLUSIVE, PROBLEMS, Progress, exit_after, fail, print_lines
from codemods.engine.plan import Plan
from codemods.engine.planning import plan_repair
from codemods.engine.session import Session
from codemods.report.verification import left_out_text, verification_json, verification_text
from codemods.source.discovery import find_root
from codemods.verify.changes import Change
from codemods.verify.judgement import Verdict
from codemods.verify.probe import launchers
from codemods.verify.probe.launchers import Command
from codemods.verify.reach import Reach
from codemods.verify.runner import Runner, RunOptions, VerifyError, training_python
from codemods.verify.trace import Trace
from codemods.verify.verification import Verification, verify
from codemods.verify.versions import change_since, planned_change, reached_part


def command_from(module: str | None, words: Sequence[str]) -> Command:
    """The command for a module, a script, or a whole line that starts with `python` or a launcher."""
    if not hasattr(os, "fork"):
        fail("verification needs Linux or macOS; on Windows, use WSL")
    if module:
        words = ["python", "-m", module, *words]
    if not words:
        fail("name a script, or a module with -m")
    command = (
        launchers.parse(words) if launchers.starts_python(words[0]) else Command(words[0], None, words[1:])
    )
    if command is None:
        fail(f"`{shlex.join(words)}` names no script or module")
    if command.script and not Path(command.script).is_file():
        fail(f"{command.script}: no such script")
    return command


def parse_command(line: str) -> Command:
    try:
        words = shlex.split(line)
    except ValueError as error:
        fail(f"--verify: {error}")
    if words[:1] in (["bash"], ["sh"]):
        del words[0]
    return command_from(None, ["python", *words] if words[:1] == ["-m"] else words)


def run_verification(command: Command, change: Change, options: Mapping[str, Any]) -> Verification:
    names = ("steps", "timeout", "device", "allow_network")
    chosen = RunOptions(
        **{name: options[name] for name in names},
        nproc=options["nproc"] or 0,
        sandbox=not options["no_sandbox"],
    )
    progress = Progress()

    def on_progress(label: str, trace: Trace) -> None:
        loss = f", loss {trace.backwards[-1].loss:.4g}" if trace.backwards else ""
        progress.show(f"Running the {label}", f"{len(trace.updates)} updates{loss}")

    try:
        with Runner(training_python(options["python"])) as runner:
            progress.show("Starting", "importing torch")
            result = verify(runner, command, change, chosen, on_progress)
    except VerifyError as error:
        fail(str(error))
    finally:
        progress.clear()
    return result


def exit_status(verdict: Verdict) -> int:
    return CLEAN if verdict.is_good else PROBLEMS if verdict is Verdict.BROKEN else INCONCLUSIVE


def check_can_plot(path: Path) -> None:
    if importlib.util.find_spec("matplotlib") is None:
        fail("--plot needs matplotlib: install this package's `plot` extra")
    if not path.parent.is_dir():
        fail(f"--plot: {path.parent} is not a folder")


def plot(result: Verification, path: Path) -> None:
    from codemods.report.plot import draw  # matplotlib is an extra

    try:
        draw(result, path)
    except (OSError, ValueError) as error:
        fail(f"{path} was not written: {error}")


def gate(
    command_line: str, plan: Plan, session: Session, options: Mapping[str, Any], *, to_stderr: bool
) -> tuple[Plan, int]:
    """The part of the plan that a run has reached, and an exit status; only CLEAN lets it be written."""
    command = parse_command(command_line)
    while plan.contents:
        change = planned_change(plan)
        result = run_verification(command, change, options)
        print_lines([*verification_text(result), ""], to_stderr=to_stderr)
        if not result.judgement.verdict.is_good:
            print_lines(["Nothing was written."], to_stderr=to_stderr)
            return plan, exit_status(result.judgement.verdict)
        part, left_out = reached_part(plan, session, Reach(change, result.after))
        print_lines(left_out_text(left_out), to_stderr=to_stderr)
        if not part.contents:
            print_lines(["Nothing was written."], to_stderr=to_stderr)
            return plan, INCONCLUSIVE
        # The run says nothing of the part alone if that changes a file which the run has used.
        if all(part.contents.get(path) == plan.contents[path] for path in result.after.ran):
            return part, CLEAN
        print_lines(["The other fixes are verified again, without those.", ""], to_stderr=to_stderr)
        plan = part
    return plan, CLEAN


def verify_script(
    words: Sequence[str],
    module: str | None,
    against: str | None,
    picture: Path | None,
    options: Mapping[str, Any],
) -> NoReturn:
    command = command_from(module, words)
    if picture:
        check_can_plot(picture)
    with Activity() as activity:
        session = open_session([find_root([Path(command.script or ".")])], options, activity)
        plan = Plan(session.project) if against else plan_repair(session, review=options["review"])
    try:
        change = change_since(against, session) if against else planned_change(plan)
    except VerifyError as error:
        fail(str(error))
    result = run_verification(command, change, options)
    if plan.remaining:
        result.notes.append(f"Findings that the rewrite leaves: {len(plan.remaining)}; see `codemod check`.")
    print_lines(
        [verification_json(result)] if options["output_format"] == "json" else verification_text(result)
    )
    if picture:
        plot(result, picture)
    exit_after(plan, session.settings, exit_status(result.judgement.verdict))
