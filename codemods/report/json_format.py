"""Findings as JSON. Programs rely on these fields: add to them, and never rename or drop one."""

import json

from codemods.engine.plan import Plan
from codemods.findings import Finding, Location, display_path


def as_json(plan: Plan) -> str:
    skipped = [{"path": display_path(path), "reason": reason} for path, reason in plan.skipped.items()]
    report = {
        "version": 1,
        "findings": list(map(_finding, plan.remaining)),
        "skipped": skipped,
        "warnings": [{"kind": n.kind, **_place(n.location), "message": n.message} for n in plan.notices],
        "unparsed": plan.unparsed,
        "baselined": len(plan.baselined),
        "prunable": plan.stale,
    }
    return json.dumps(report, indent=2)


def _finding(finding: Finding) -> dict[str, object]:
    fix = finding.fix
    return {
        "pass": finding.pass_name,
        **_place(finding.location),
        "message": finding.message,
        "fix": fix and {"grade": fix.grade.value, "title": fix.title, "notes": list(fix.notes)},
        "reason": finding.reason,
    }


def _place(location: Location) -> dict[str, object]:
    return {
        "path": display_path(location.path),
        "cell": location.cell,
        "line": location.lines_in_cell[0],
        "column": location.column,
        "end_line": location.lines_in_cell[1],
        "end_column": location.end_column,
    }
