"""Findings and their fixes as a SARIF 2.1.0 log."""

import json
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from urllib.parse import quote

from codemods import __version__
from codemods.api import Pass
from codemods.engine.plan import Plan, place_of
from codemods.engine.session import Session
from codemods.findings import Finding, Location, display_path
from codemods.report import manual
from codemods.report.regions import Region, region_of, replacements
from codemods.report.text import printable, remarks_on, unparsed_remark
from codemods.source.decoding import decode_any

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_BASE_ID = "%SRCROOT%"
_Json = dict[str, object]


def as_sarif(plan: Plan, session: Session) -> str:
    """The log of a plan that has its `fix_edits`."""
    return json.dumps(
        {"$schema": _SCHEMA, "version": "2.1.0", "runs": [_Run(plan, session).build()]}, indent=2
    )


class _Run:
    def __init__(self, plan: Plan, session: Session) -> None:
        self._plan = plan
        self._session = session
        self._base = _base_folder(plan.project.snapshot.root)
        self._rules = {rule.name: rule for rule in sorted(session.passes, key=lambda rule: rule.name)}
        self._mentioned: set[Path] = set()

    def build(self) -> _Json:
        results = list(map(self._result, self._plan.remaining))
        rules = list(map(_rule, self._rules.values()))
        return {
            "tool": {"driver": {"name": "codemod", "version": __version__, "rules": rules}},
            "invocations": [
                {
                    "executionSuccessful": not self._session.errors,
                    "toolExecutionNotifications": list(self._notifications()),
                }
            ],
            "originalUriBaseIds": {_BASE_ID: {"uri": self._base.as_uri().removesuffix("/") + "/"}},
            "columnKind": "unicodeCodePoints",
            "newlineSequences": ["\r\n", "\n", "\r"],
            "defaultEncoding": "utf-8",
            "artifacts": list(self._otherwise_encoded()),
            "results": results,
        }

    def _result(self, finding: Finding) -> _Json:
        edits = {path: new for path, (_, new) in self._plan.fix_edits.get(place_of(finding), {}).items()}
        location, fix = finding.location, finding.fix
        self._mentioned.update((location.path, *edits))
        cell = f"Cell {location.cell}, line {location.lines_in_cell[0]}: " if location.cell else ""
        result: _Json = {
            "ruleId": finding.pass_name,
            "ruleIndex": list(self._rules).index(finding.pass_name),
            "level": "error",
            "message": _message(cell + finding.message, *remarks_on(finding)),
            "locations": [self._location(location)],
            "properties": (
                {"grade": fix.grade.value, "notes": list(fix.notes)} if fix else {"reason": finding.reason}
            ),
        }
        if fix and edits:
            result["fixes"] = [{"description": _message(fix.title), "artifactChanges": self._changes(edits)}]
        return result

    def _location(self, location: Location) -> _Json:
        region = _region(region_of(self._plan.project, location))
        found: _Json = {
            "physicalLocation": {"artifactLocation": self._artifact(location.path), "region": region}
        }
        if location.cell:
            found["logicalLocations"] = [{"name": f"cell {location.cell}"}]
        return found

    def _changes(self, edits: Mapping[Path, bytes]) -> list[_Json]:
        return [
            {
                "artifactLocation": self._artifact(path),
                "replacements": [
                    {"deletedRegion": _region(region), "insertedContent": {"text": text}}
                    for region, text in replacements(self._plan.project, path, code)
                ],
            }
            for path, code in edits.items()
        ]

    def _notifications(self) -> Iterator[_Json]:
        # An `error` says that the run failed, which a skipped file does not.
        for path, reason in self._plan.skipped.items():
            yield {
                "level": "warning",
                "message": _message(f"{display_path(path)}: skipped: {reason}"),
                "locations": [{"physicalLocation": {"artifactLocation": self._artifact(path)}}],
            }
        for notice in self._plan.notices:
            message = _message(f"{notice.kind}: {notice.message}")
            yield {"level": "warning", "message": message, "locations": [self._location(notice.location)]}
        if self._plan.unparsed:
            yield {"level": "note", "message": _message(unparsed_remark(self._plan))}
        for error in self._session.errors:
            yield {"level": "error", "message": _message(error)}

    def _otherwise_encoded(self) -> Iterator[_Json]:
        for path in sorted(self._mentioned):
            encoding = decode_any(self._plan.project.stored(path))[1]
            if not encoding.startswith("utf-8"):
                yield {"location": self._artifact(path), "encoding": encoding}

    def _artifact(self, path: Path) -> _Json:
        if not path.is_relative_to(self._base):
            return {"uri": path.as_uri()}
        return {"uri": quote(os.fsencode(path.relative_to(self._base).as_posix())), "uriBaseId": _BASE_ID}


def _base_folder(root: Path) -> Path:
    """The folder that paths are relative to: code scanning expects the top of the repository."""
    here = Path.cwd().resolve()
    repositories = (folder for folder in (root, *root.parents) if (folder / ".git").exists())
    found = next(repositories, root)
    return here if found.is_relative_to(here) else found


def _rule(rule: Pass) -> _Json:
    summary, sections = manual.summary_of(rule), manual.sections_of(rule)
    text = "\n\n".join(f"{name}\n{body}" for name, body in sections.items())
    markdown = "\n\n".join(f"## {name}\n\n{body}" for name, body in sections.items())
    return {
        "id": rule.name,
        "shortDescription": _message(summary),
        "fullDescription": _message(" ".join(f"{summary} {sections.get('Cause', '')}".split())),
        "help": {"text": _plain(text or summary), "markdown": _without_placeholders(markdown or summary)},
        "defaultConfiguration": {"level": "error"},
    }


def _region(region: Region) -> _Json:
    return {
        "startLine": region.line,
        "startColumn": region.column,
        "endLine": region.end_line,
        "endColumn": region.end_column,
    }


def _message(*lines: str) -> _Json:
    return {"text": _plain("\n".join(map(printable, lines)))}


def _plain(text: str) -> str:
    """The text, escaped for SARIF. Brackets that cannot form a link may stay bare (section 3.11.6)."""
    return _without_placeholders(re.sub(r"[\\\[\]]", r"\\\g<0>", text) if "](" in text else text)


def _without_placeholders(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}")
