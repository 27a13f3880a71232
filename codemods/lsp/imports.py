"""Shows apex's findings on its import too, since that is the line that fails."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass

from codemods.engine.outcome import diagnose
from codemods.engine.session import Session
from codemods.findings import Finding, Fix, Grade, Location
from codemods.passes.apex.advice import message
from codemods.passes.apex.dead_imports import unused_imports
from codemods.passes.apex.import_guards import reads_of_import
from codemods.passes.apex.uses import Family, apex_imports, imported_name


@dataclass(frozen=True)
class AtImport(Finding):
    """An import that goes once all its causes are fixed. Its own fix only describes theirs."""

    causes: tuple[Finding, ...] = ()


def diagnose_with_imports(session: Session) -> list[Finding]:
    """The findings of the selected files, and one for each import of apex that they use."""
    return sorted([*diagnose(session), *_at_imports(session)], key=lambda finding: finding.location)


def _at_imports(session: Session) -> Iterator[AtImport]:
    program, names = session.original, {family.value for family in Family}
    findings = [f for rule in session.passes if rule.name in names for f in session.findings(program, rule)]
    paths = {site.location.path for finding in findings for site in (finding, *finding.related)}
    for file in filter(None, map(program.snapshot.file, paths & session.project.selected)):
        unused = {alias: _start(Location.of(alias)) for alias in unused_imports(program, file)}
        for alias in apex_imports(program, file):
            name = imported_name(program, alias)
            if alias not in unused:
                causes = _starting_at(findings, {_start(Location.of(r)) for r in reads_of_import(alias)})
            elif not _starting_at(findings, {unused[alias]}):
                # The finding of the first unused import removes the others of its family too.
                others = _starting_at(findings, set(unused.values()))
                causes = [f for f in others if f.fix and f.pass_name == Family.of(name).value][:1]
            else:
                continue
            if causes:
                yield _at(alias, message(name), tuple(causes))


def _start(location: Location) -> object:
    return location.path, location.line, location.column


def _starting_at(findings: list[Finding], starts: set[object]) -> list[Finding]:
    return [f for f in findings if any(_start(site.location) in starts for site in (f, *f.related))]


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
