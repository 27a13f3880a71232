"""Runs a Bowler script and captures its queries, so that Bowler itself neither writes nor prints diffs."""

import contextlib
import os
import runpy
import sys
import traceback
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any
from unittest.mock import patch

from codemods.findings import display_path
from codemods.source.decoding import SourceError


class BowlerError(Exception):
    """The message names the script and the cause."""


class Postponed(Exception):
    """A modifier asks to see this file again after the others."""


def _bowler() -> Any:
    try:
        return import_module("bowler")
    except ImportError as error:
        raise BowlerError(
            f'--bowler needs Bowler ({error}): run `pip install ".[bowler]"` in the clone of torch-codemods'
        ) from None


@dataclass(frozen=True)
class Query:
    """One query that a script has executed."""

    tool: Any
    """The BowlerTool that the query set up, with its compiled fixers, grammar and filters."""
    paths: Sequence[str]

    def name_for(self, path: Path) -> str | None:
        """The file as Bowler would name it to filters and modifiers; None if the query leaves it out."""
        for given in self.paths:
            top = Path(given).resolve()
            if path.is_relative_to(top):
                name = given if path == top else os.path.join(given, path.relative_to(top))  # noqa: PTH118
                break
        else:
            if list(self.paths) != ["."]:  # Bowler's default, which stands for whatever we are given
                return None
            name = display_path(path)
        # The default matcher wants `.py`, and would turn down a script without it that was named outright.
        return name if path.suffix != ".py" or self.tool.filename_matcher(name) else None

    def rewritten(self, text: str, name: str) -> str:
        """The text after the query. Both texts have plain newlines, and a final one."""
        logged: list[Any] = []
        try:
            with patch.object(self.tool, "log_error", lambda *arguments: logged.append(arguments[-1])):
                tree = self.tool.refactor_string(text, name)
        except _bowler().types.RetryFile:
            raise Postponed from None
        if tree is None:
            context = getattr(logged[-1], "context", None)
            where = f"line {context[1][0]}" if context else f"it: {logged[-1]}"
            raise SourceError(f"Bowler cannot parse {where}")
        result = str(tree)
        if result == text:
            return text
        if str(self.tool.driver.parse_string(text)) != text:
            raise SourceError("Bowler's parser would alter code that the query does not touch")
        verdicts = {self.tool.hunk_processor(name, hunk) is not False for hunk in _hunks(text, result, name)}
        if len(verdicts) > 1:
            raise SourceError("the query's `process` callback turns down part of the change")
        return text if verdicts == {False} else result


def _hunks(old: str, new: str, name: str) -> list[list[str]]:
    """The hunks of the diff, each with the two header lines, as Bowler gives them to `process`."""
    lines = list(_bowler().tool.diff_texts(old, new, name))
    hunks: list[list[str]] = []
    for line in lines[2:]:
        if line.startswith("@@"):
            hunks.append(lines[:2])
        hunks[-1].append(line)
    return hunks


class Script:
    def __init__(self, path: Path, targets: Sequence[str]) -> None:
        """Runs the script, with the targets as its arguments. Raises BowlerError."""
        self.path = path.resolve()
        self.label = display_path(self.path)
        self.queries: list[Query] = []
        self._arguments = targets
        with self.running():
            try:
                self._run()
            except (Exception, SystemExit) as error:
                if not isinstance(error, SystemExit) or error.code:
                    raise BowlerError(self.describe(error)) from None
        if not self.queries:
            raise BowlerError(
                f"{self.label} has no Bowler query: execute one, or assign it at the top level of the script"
            )
        for given in (given for query in self.queries for given in query.paths):
            if given not in self._arguments and not Path(given).exists():
                raise BowlerError(f"{self.label}: its query names the path {given}, which does not exist")

    def _run(self) -> None:
        names = runpy.run_path(str(self.path), run_name="__main__")
        # `bowler run` calls `main`, so such scripts need not.
        returned = names["main"]() if not self.queries and callable(names.get("main")) else None
        if not self.queries:
            values = (*names.values(), returned)
            for query in dict.fromkeys(value for value in values if isinstance(value, _bowler().Query)):
                query.execute()

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        """The context for the script's code, be it the script itself or later its modifiers."""

        def capture(tool: Any, paths: Sequence[str], *_more: object, **_options: object) -> None:
            self.queries.append(Query(tool, [os.fspath(path) for path in paths]))

        with (
            # Every way to run a query, from `write` to `idiff`, ends in this method.
            patch.object(_bowler().BowlerTool, "refactor", capture),
            patch.object(sys, "argv", [str(self.path), *self._arguments]),
            # Last, so that the script finds its helpers and its neighbours can hide no library.
            patch.object(sys, "path", [*sys.path, str(self.path.parent)]),
            patch.object(sys, "dont_write_bytecode", True),
            contextlib.redirect_stdout(sys.stderr),
        ):
            yield

    def describe(self, error: BaseException) -> str:
        """A message for the error, with the script's last line that was running."""
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == str(self.path)]
        cause = str(error)
        if isinstance(error, SyntaxError) and error.filename == str(self.path):
            lines, cause = [error.lineno], error.msg
        where = f"{self.label}:{lines[-1]}" if lines else self.label
        return f"{where}: {type(error).__name__}: {cause}".removesuffix(": ")
