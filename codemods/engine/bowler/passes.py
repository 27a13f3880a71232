"""Turns a Bowler script into a pass: one finding for each file that its queries change."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from codemods.analysis.program import Program
from codemods.api import Pass
from codemods.engine.bowler.script import BowlerError, Postponed, Query, Script
from codemods.engine.checks import check_rewrite
from codemods.engine.suppression import is_ignored, is_skipped
from codemods.findings import CannotFix, Finding, Fix, Location, display_path
from codemods.operations import ReplaceText
from codemods.rewrite.apply import rewrite
from codemods.source.decoding import SourceError, split_lines, with_plain_newlines
from codemods.source.diffing import line_changes
from codemods.source.file import SourceFile
from codemods.source.notebook import is_notebook


def bowler_pass(name: str, script: Script, files: Collection[Path]) -> Pass:
    """A pass that applies the script's queries to these files."""
    run = _Run(name, script, sorted(path for path in files if not is_notebook(path)))
    return Pass(name, run.subjects, run.inspect, runs_once=True, doc=f"The Bowler script {script.label}.")


class _Run:
    def __init__(self, name: str, script: Script, paths: Sequence[Path]) -> None:
        self._name = name
        self._script = script
        self._paths = paths
        self._texts: dict[SourceFile, str] = {}
        self._failures: dict[SourceFile, Exception] = {}

    def subjects(self, program: Program) -> list[SourceFile]:
        """Runs the queries, and returns the files. As under Bowler, each sees all files before the next."""
        files = [file for path in self._paths if (file := program.snapshot.file(path))]
        self._texts = {file: _plain_text(file) for file in files if not is_skipped(file)}
        self._failures = {}
        with self._script.running():
            for query in list(self._script.queries):
                pending = [file for file in self._texts if file not in self._failures]
                while pending:
                    postponed = [file for file in pending if not self._finishes(query, file)]
                    if postponed == pending:
                        for file in postponed:
                            self._fail(file, f"{self._script.label} raises RetryFile every time")
                        break
                    pending = postponed
        return list(self._texts)

    def _finishes(self, query: Query, file: SourceFile) -> bool:
        try:
            if name := query.name_for(file.path):
                self._texts[file] = query.rewritten(self._texts[file], name)
        except Postponed:
            return False
        except SourceError as error:
            self._failures[file] = error
        except (Exception, SystemExit) as error:
            self._fail(file, self._script.describe(error))
        return True

    def _fail(self, file: SourceFile, cause: str) -> None:
        self._failures[file] = BowlerError(f"on {display_path(file.path)}: {cause}")

    def inspect(self, program: Program, file: SourceFile) -> Iterator[Finding]:
        if file in self._failures:
            raise self._failures[file]
        message = f"The Bowler script {self._script.label} changes this file."
        places = list(_changed_places(file, self._texts[file]))
        ignored = [place for place in places if is_ignored(file, place.line, self._name)]
        first = next((place for place in places if place not in ignored), None)
        if first is None:
            return
        operations = [ReplaceText(file.tree, self._texts[file])]
        # The session withholds a fix whose other sites are suppressed.
        related = tuple(Finding(self._name, place, message) for place in ignored)
        finding = Finding(self._name, first, message, Fix("Apply the query", operations), related=related)
        # The session does not come back to a pass that runs once, to say why its fix was dropped.
        try:
            result = rewrite(file, operations)
            after = program.snapshot.with_edits({file.path: result.data}).file(file.path)
            check_rewrite(file, after, result.dropped_comments)
        except CannotFix as refusal:
            finding = finding.withheld(str(refusal))
        yield finding


def _plain_text(file: SourceFile) -> str:
    return with_plain_newlines(file.text).removesuffix("\n") + "\n"


def _changed_places(file: SourceFile, text: str) -> Iterator[Location]:
    """Each line that changes, or that new lines come before."""
    old, new = split_lines(_plain_text(file)), split_lines(text)
    for tag, start, end, _, _ in line_changes(old, new):
        for index in range(start, max(end, start + 1)) if tag != "equal" else ():
            number = min(index + 1, len(old))
            line = old[number - 1].rstrip("\n")
            indent = len(line) - len(line.lstrip())
            yield Location(file.path, number, indent + 1, number, len(line) + 1, line)
