"""Runs a pass over its subjects, and withholds the fixes that rest on a search that was cut short."""

import ast
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from codemods.analysis.local.scopes import imported_as, is_fragment
from codemods.analysis.local.syntax import enclosing_loops, executed
from codemods.analysis.memory import remembered
from codemods.analysis.program import Program
from codemods.analysis.values.imported import Imported
from codemods.analysis.values.module_members import Assumption
from codemods.api import Pass
from codemods.engine.focus import focused, paths_in
from codemods.findings import Finding, Fix, Grade, place
from codemods.operations import Insert
from codemods.source.file import SourceFile, file_of

OnFailure = Callable[[Any, Exception], None]


def inspect_all(program: Program, rule: Pass, on_failure: OnFailure) -> Iterator[tuple[object, Finding]]:
    """Each subject and finding. A large project is analysed in full only where screening finds any."""
    if program.screen is not program and not rule.runs_once:
        suspects = [subject for subject, _ in _findings(program.screen, rule, on_failure)]
        if not suspects:
            return
        paths = set[Path]().union(*map(paths_in, suspects))
        rule = focused(rule, lambda _program, path: path in paths)
    yield from _findings(program, rule, on_failure)


def _findings(program: Program, rule: Pass, on_failure: OnFailure) -> Iterator[tuple[object, Finding]]:
    facts = program.memory.facts
    try:
        subjects, shared = facts.used_by(lambda: list(rule.subjects(program)))
    except Exception as error:
        on_failure(None, error)
        return
    for subject in subjects:
        try:
            found, own = facts.used_by(partial(_inspect, program, rule, subject))
        except Exception as error:
            on_failure(subject, error)
        else:
            for finding in found:
                yield subject, vetted(program, finding, own | shared)


def vetted(program: Program, finding: Finding, used: int) -> Finding:
    """The finding, with its fix downgraded or withheld if the facts that it used call for that."""
    return _unless_cut_short(program, _with_assumptions(program, finding, used), used)


def _inspect(program: Program, rule: Pass, subject: object) -> list[Finding]:
    if isinstance(subject, ast.AST | SourceFile):
        return _inspected(program, subject, rule.inspect)
    return list(rule.inspect(program, subject))


@remembered
def _inspected(
    program: Program, subject: object, inspect: Callable[[Program, object], Iterable[Finding]]
) -> list[Finding]:
    return list(inspect(program, subject))


def _with_assumptions(program: Program, finding: Finding, used: int) -> Finding:
    """The finding, graded `review` if it is in a fragment, or rests on a guess at an unbound name."""
    if finding.fix is None:
        return finding
    home = finding.location.path
    assumed = [fact for fact in program.memory.facts.gaps_among(used) if isinstance(fact, Assumption)]
    edited = {file_of(operation.node) for operation in finding.fix.operations}
    guesses = (a for a in assumed if a.path == home or _is_linked(program, a.path, edited))
    readings = sorted({f"`{a.name}` as {a.meaning}" for a in guesses if _is_a_guess(program, a)})
    notes = [f"For want of a definition, this reads {', '.join(readings)}."] if readings else []
    if (file := program.snapshot.file(home)) and file.is_indented:
        notes.append("This is a fragment; check the fix against the code around it.")
    if not notes:
        return finding
    if elision := _elision_beside(finding.fix):
        return finding.withheld(f"the `...` at {elision} may stand for what is missing")
    return replace(finding, fix=replace(finding.fix, grade=Grade.REVIEW, notes=[*finding.fix.notes, *notes]))


def _is_linked(program: Program, path: Path, edited: set[SourceFile]) -> bool:
    """Whether the file imports an edited one or is imported by one, however indirectly."""
    file = program.snapshot.file(path)
    return file is not None and (
        file in Imported(program, edited) or Imported(program, [file]).has_any(edited)
    )


def _is_a_guess(program: Program, assumption: Assumption) -> bool:
    """Whether the meaning is in doubt. A module that forgot to import `math` is no pasted fragment."""
    file = program.snapshot.file(assumption.path)
    if file is None or assumption.name in map(imported_as, file.nodes(ast.alias)):
        return False
    return is_fragment(file) or assumption.meaning.startswith("`torch")


def _elision_beside(fix: Fix) -> str | None:
    """The place of a `...`, as code or as a comment, in the loops that the fix only adds to."""
    if not all(isinstance(operation, Insert) for operation in fix.operations):
        return None
    for loop in (loop for each in fix.operations for loop in (each.node, *enclosing_loops(each.node))):
        for statement in (node for node in executed(loop) if isinstance(node, ast.stmt)):
            if isinstance(statement, ast.Expr) and getattr(statement.value, "value", None) is ...:
                return place(statement)
            comments = file_of(statement).comments
            lines = (statement.lineno - 1, (statement.end_lineno or 0) + 1) if statement.col_offset else ()
            if any(comments.get(line, "").lstrip("# ").startswith("...") for line in lines):
                return place(statement)
    return None


def _unless_cut_short(program: Program, finding: Finding, used: int) -> Finding:
    """The finding, without its fix if a search hit a limit in a file that the fix edits.

    A search in another file, such as a library's, has passed its gap on as a value that is not known.
    """
    edited = {file_of(operation.node).path for operation in finding.fix.operations} if finding.fix else set()
    overruns = (overrun for overrun in program.budget.overruns(used) if overrun.path in edited)
    return next((finding.withheld(overrun.text) for overrun in overruns), finding)
