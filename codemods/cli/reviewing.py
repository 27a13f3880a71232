"""Offers the fixes one by one, for `codemod apply --interactive`."""

import click

from codemods.cli.activity import Activity
from codemods.cli.output import print_lines, standard_input, width_of
from codemods.engine.plan import Edits
from codemods.findings import Finding
from codemods.report.patch import readable_diff
from codemods.report.text import describe

_PROMPT = "Apply this fix? [y]es, [n]o, [a]ll of this pass, [q]uit: "
_ANSWERS = {spelling: word for word in ("yes", "no", "all", "quit") for spelling in (word, word[0])}


class Reviewer:
    def __init__(self, activity: Activity, *, to_stderr: bool) -> None:
        self._activity = activity
        self._to_stderr = to_stderr
        self._trusted: set[str] = set()
        self._has_quit = False

    def decide(self, finding: Finding, edits: Edits) -> bool:
        """Shows the fix, and returns whether the user takes it."""
        if self._has_quit or finding.pass_name in self._trusted:
            return not self._has_quit
        self._activity.clear()
        diffs = (line for path, versions in edits.items() for line in readable_diff(path, *versions))
        lines = [*describe(finding, "fix", width_of(stderr=self._to_stderr)), "", *diffs, ""]
        print_lines(lines, to_stderr=self._to_stderr)
        answer = self._ask()
        self._has_quit = answer == "quit"
        if answer == "all":
            self._trusted.add(finding.pass_name)
        return answer in ("yes", "all")

    def _ask(self) -> str:
        """The user's answer. The end of the input means quit, which keeps the fixes taken so far."""
        while True:
            click.echo(_PROMPT, nl=False, err=self._to_stderr)
            line = standard_input().readline().decode("utf-8-sig", errors="replace")
            answer = _ANSWERS.get(line.strip().lower()) if line else "quit"
            if not line or not standard_input().isatty():
                click.echo(answer or "?", err=self._to_stderr)
            if answer:
                click.echo(err=self._to_stderr)
                return answer
