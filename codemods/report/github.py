"""Findings as workflow commands, which GitHub Actions shows as annotations."""

from collections.abc import Iterator, Mapping

from codemods.engine.planning import Plan
from codemods.findings import display_path
from codemods.report.regions import region_of
from codemods.report.text import printable, remarks_on

_DATA_ESCAPES = {"%": "%25", "\r": "%0D", "\n": "%0A"}
_DATA = str.maketrans(_DATA_ESCAPES)
_PROPERTY = str.maketrans({**_DATA_ESCAPES, ":": "%3A", ",": "%2C"})


def workflow_commands(plan: Plan) -> Iterator[str]:
    """One `::error` command for each finding and each skipped file.

    Paths are absolute, as Ruff's are: the runner relates them to the checkout, wherever the step ran.
    """
    for finding in plan.remaining:
        location, region = finding.location, region_of(plan.project, finding.location)
        place = {"line": region.line, "endLine": region.end_line}
        if region.line == region.end_line:  # GitHub takes no columns across lines
            place = {"line": region.line, "col": region.column, **place, "endColumn": region.end_column}
        yield _error(
            {"title": f"codemod ({finding.pass_name})", "file": location.path, **place},
            f"{location.label}:{location.column}: {finding.pass_name} {finding.message}",
            *remarks_on(finding),
        )
    for path, reason in plan.skipped.items():
        yield _error({"title": "codemod (skipped)", "file": path}, f"{display_path(path)}: skipped: {reason}")


def _error(properties: Mapping[str, object], *lines: str) -> str:
    header = ",".join(f"{key}={str(value).translate(_PROPERTY)}" for key, value in properties.items())
    message = "\n  ".join(map(printable, lines))
    return f"::error {header}::{message.translate(_DATA)}"
