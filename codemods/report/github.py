"""Findings as workflow commands, which GitHub Actions shows as annotations."""

from collections.abc import Iterator, Mapping

from codemods.engine.plan import Plan
from codemods.findings import Location, display_path
from codemods.report.regions import region_of
from codemods.report.text import printable, remarks_on, unparsed_remark

_DATA_ESCAPES = {"%": "%25", "\r": "%0D", "\n": "%0A"}
_DATA = str.maketrans(_DATA_ESCAPES)
_PROPERTY = str.maketrans({**_DATA_ESCAPES, ":": "%3A", ",": "%2C"})


def workflow_commands(plan: Plan) -> Iterator[str]:
    """One `::error` command for each finding and each skipped file, and a `::warning` for each notice.

    Paths are absolute, as Ruff's are: the runner relates them to the checkout, wherever the step ran.
    """
    for finding in plan.remaining:
        yield _located(
            "error", plan, finding.location, finding.pass_name, finding.message, *remarks_on(finding)
        )
    for path, reason in plan.skipped.items():
        properties = {"title": "codemod (skipped)", "file": path}
        yield _command("error", properties, f"{display_path(path)}: skipped: {reason}")
    for notice in plan.notices:
        yield _located("warning", plan, notice.location, notice.kind, notice.message)
    if plan.unparsed:
        yield unparsed_remark(plan)


def _located(level: str, plan: Plan, location: Location, name: str, message: str, *remarks: str) -> str:
    region = region_of(plan.project, location)
    place = {"line": region.line, "endLine": region.end_line}
    if region.line == region.end_line:  # GitHub takes no columns across lines
        place = {"line": region.line, "col": region.column, **place, "endColumn": region.end_column}
    properties = {"title": f"codemod ({name})", "file": location.path, **place}
    return _command(level, properties, f"{location.label}:{location.column}: {name} {message}", *remarks)


def _command(level: str, properties: Mapping[str, object], *lines: str) -> str:
    header = ",".join(f"{key}={str(value).translate(_PROPERTY)}" for key, value in properties.items())
    message = "\n  ".join(map(printable, lines))
    return f"::{level} {header}::{message.translate(_DATA)}"
