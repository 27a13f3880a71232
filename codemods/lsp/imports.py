"""Shows apex's findings on its import too, since that is the line that fails."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass

from codemods.engine import planning
from codemods.engine.session import Session
from codemods.findings import Finding, Fix, Grade, Location
from codemods.passes.apex.advice import message
from codemods.passes.apex.availability import enclosing_try
from codemods.passes.apex.import_guards import reads_of_import
from codemods.passes.apex.uses import Family, apex_imports, imported_name


@dataclass(frozen=True)
class AtImport(Finding):
    """An import that goes once all its causes are fixed. Its own fix only describes theirs."""

    causes: tuple[Finding, ...] = ()


def diagnose_with_imports(session: Session) -> list[Finding]:
    """The findings of the selected files, and one for each import of apex that they use."""
    return sorted([*planning.diagnose(session), *_at_imports(session)], key=lambda finding: finding.location)


def _at_imports(session: Session) -> Iterator[AtImport]:
    program, names = session.original, {family.value for family in Family}
    findings = [f for rule in session.passes if rule.name in names for f in session.findings(program, rule)]
    paths = {site.location.path for finding in findings for site in (finding, *finding.related)}
    for file in filter(None, map(program.snapshot.file, paths & session.project.selected)):
        sites = [(s.location, f) for f in findings for s in (f, *f.related) if s.location.path == file.path]
        for alias in apex_imports(program, file):
            reads = {(read.line, read.column) for read in map(Location.of, reads_of_import(alias))}
            causes = [finding for site, finding in sites if (site.line, site.column) in reads]
            is_listed = any(site.line <= alias.lineno <= site.end_line for site, _ in sites)
            if not reads and not is_listed and enclosing_try(alias):
                causes = [finding for _, finding in sites]  # it goes with its guard, after the last use
            if causes:
                yield _at(alias, message(imported_name(program, alias)), tuple({id(f): f for f in causes}.values()))


def _at(alias: ast.alias, text: str, causes: tuple[Finding, ...]) -> AtImport:
    if stuck := next((cause for cause in causes if cause.fix is None), None):
        reason = f"the use at {stuck.location.label} stays: {stuck.reason}"
        return AtImport(stuck.pass_name, Location.of(alias), text, reason=reason)
    fixes = [cause.fix for cause in causes if cause.fix]
    whole = Fix(
        "; ".join(dict.fromkeys(fix.title for fix in fixes)),
        (),
        Grade.CERTAIN if all(fix.grade is Grade.CERTAIN for fix in fixes) else Grade.REVIEW,
        list(dict.fromkeys(note for fix in fixes for note in fix.notes)),
    )
    return AtImport(causes[0].pass_name, Location.of(alias), text, whole, causes=causes)
