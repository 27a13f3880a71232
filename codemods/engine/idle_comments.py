"""Finds the suppression comments that are misspelt, or that have nothing to suppress."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from codemods.api import Pass
from codemods.engine.absence import Absence, Reach, Unknown
from codemods.engine.plan import Plan
from codemods.engine.session import Session
from codemods.engine.suppression import ignored_passes, is_skipped, lines_with
from codemods.findings import Location, Notice
from codemods.settings import suggestion
from codemods.source.file import SourceFile

UNKNOWN, UNUSED = "unknown-suppression", "unused-suppression"
_DIRECTIVE = re.compile(r"#\s*codemod:\s*([\w-]+)(\s*\[[^\]]*\])?")
_WORDS = ("ignore", "skip-file")
_OF_OTHER_TOOLS = ("noqa", "disable", "skip", "off")


@dataclass(frozen=True)
class _Claim:
    """That a pass has a finding on a comment's statement; without a name, that any has."""

    file: SourceFile
    comment: Location
    name: str | None

    def is_met_by(self, site: Location) -> bool:
        return site.path == self.file.path and self.comment.line in lines_with(self.file, site.line)


def unknown_suppressions(files: Sequence[SourceFile], known: Collection[str]) -> Iterator[Notice]:
    """A notice for each word in a comment that is neither a directive nor a pass."""
    for file, where, word in _directives(files):
        names = ignored_passes(file.comments[where.line])
        hint = "" if word in _WORDS else suggestion(word.lower(), _WORDS)
        if names is None and word != "ignore":
            yield Notice(where, UNKNOWN, f"{word!r} is read as `ignore`, for all passes on this statement")
        elif hint or word in _OF_OTHER_TOOLS:
            hint = hint or "; write `ignore[pass-name]` or `skip-file`"
            yield Notice(where, UNKNOWN, f"unknown directive {word!r}{hint}")
        # A Bowler script is a pass only while it is named on the command line.
        for name in (name for name in names or () if name not in known and not name.startswith("bowler:")):
            yield Notice(where, UNKNOWN, f"unknown pass {name!r}{suggestion(name, known)}")
        if word == "ignore" and names == []:
            yield Notice(where, UNKNOWN, "the brackets name no pass, so this suppresses nothing")


def unused_suppressions(
    files: Sequence[SourceFile], known: Collection[str], session: Session, plan: Plan
) -> Iterator[Notice]:
    """A notice for each `ignore` whose passes ran, and find nothing on its statement for any release."""
    absence, claims = Absence(session, plan), list[_Claim]()
    passes = {name: rule for name, rule in absence.passes.items() if not rule.runs_once}
    for file, where, word in _directives(files):
        names = ignored_passes(file.comments[where.line]) if word == "ignore" else []
        if names is None and passes.keys() == {*known, *absence.passes}:
            claims.append(_Claim(file, where, None))
        claims += [_Claim(file, where, name) for name in names or () if name in passes]
    for reach in Reach:
        for rule in passes.values():
            claims = _unmet(claims, absence, rule, reach)
        claims = [claim for claim in claims if absence.has_checked(claim.file.path)]
    for claim in claims:
        subject = f"{claim.name} finds nothing" if claim.name else "no pass finds anything"
        if claim.comment.source_line.lstrip().startswith("#"):
            yield Notice(
                claim.comment, UNUSED, f"{subject} here; a comment does not cover the next statement"
            )
        else:
            yield Notice(claim.comment, UNUSED, f"{subject} in this statement")


def _unmet(claims: list[_Claim], absence: Absence, rule: Pass, reach: Reach) -> list[_Claim]:
    """The claims, less those that the pass bears out or may."""
    own = {claim for claim in claims if claim.name in (None, rule.name)}
    try:
        sites = list(absence.sites(rule, {claim.file.path for claim in own}, reach)) if own else []
    except Unknown:
        return [claim for claim in claims if claim not in own]
    return [claim for claim in claims if not (claim in own and any(map(claim.is_met_by, sites)))]


def _directives(files: Sequence[SourceFile]) -> Iterator[tuple[SourceFile, Location, str]]:
    """The place and first word of each `# codemod:` comment."""
    for file in (file for file in files if not is_skipped(file)):
        for line, comment in file.comments.items():
            if found := _DIRECTIVE.search(comment):
                column = file.lines[line - 1].rfind(found[0]) + 1
                yield file, Location.in_file(file, line, column, line, column + len(found[0])), found[1]
