"""All findings as the summary of a GitHub job, which shows only ten annotations of a kind per step.

It is HTML without blank lines, inside which Markdown reads nothing as markup.
"""

import html
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from urllib.parse import quote

from codemods.engine.plan import Plan
from codemods.findings import Location, display_path
from codemods.report.text import check_summary, count, printable, remarks_on

_MOST_BYTES = 1024 * 1024 - 1000
"""GitHub drops a step's whole summary if it is over 1 MiB. The rest is for the closing lines."""
# GitHub makes links of addresses and mentions, and pictures of `:words:`, except in code.
_CODE = re.compile(r"`([^`]+)`|(\S*(?:@|://|www\.|:\w+:)\S*)")


def job_summary(plan: Plan, scope: str, environment: Mapping[str, str], written: int) -> bytes:
    """The text to add to a summary that has this many bytes already."""
    head = [check_summary(plan, scope), *(f"error: {error}" for error in plan.errors[:10])]
    text = "\n## codemod\n\n" + "".join(f"<p>{_prose(line)}</p>\n" for line in head)
    rows, room = list(_rows(plan, environment)), _MOST_BYTES - written - len(text.encode())
    if room < 0:
        return b""
    shown = [row for row in rows if (room := room - len(row.encode())) >= 0]
    if shown:
        text += f"<table>\n<tr><th>Place</th><th>Pass</th><th>Problem</th></tr>\n{''.join(shown)}</table>\n"
    if len(shown) < len(rows):
        text += f"<p>The step's log has the {count(len(rows) - len(shown), 'row')} that did not fit.</p>\n"
    return f"{text}\n".encode()


def _rows(plan: Plan, environment: Mapping[str, str]) -> Iterator[str]:
    for finding in plan.remaining:
        place = _place(finding.location, environment)
        yield _row(place, finding.pass_name, finding.message, *remarks_on(finding))
    for path, reason in plan.skipped.items():
        yield _row(_code(display_path(path)), "skipped", reason)
    for notice in plan.notices:
        yield _row(_place(notice.location, environment), notice.kind, notice.message)


def _row(place: str, name: str, *lines: str) -> str:
    return f"<tr><td>{place}</td><td>{_code(name)}</td><td>{'<br>'.join(map(_prose, lines))}</td></tr>\n"


def _place(location: Location, environment: Mapping[str, str]) -> str:
    """The location, as a link if its file is in the workflow's own checkout."""
    server, repository, commit, workspace = values = [
        environment.get(f"GITHUB_{name}", "") for name in ("SERVER_URL", "REPOSITORY", "SHA", "WORKSPACE")
    ]
    checkout = next((folder for folder in location.path.parents if (folder / ".git").exists()), None)
    if not all(values) or checkout != Path(workspace).resolve():
        return _code(location.label)
    path = quote(os.fsencode(location.path.relative_to(checkout).as_posix()))
    address = f"{server}/{repository}/blob/{commit}/{path}{'' if location.cell else f'#L{location.line}'}"
    return f'<a href="{html.escape(address)}">{_code(location.label)}</a>'


def _prose(text: str) -> str:
    parts = _CODE.split(text)
    return "".join(
        _code(part) if index % 3 else html.escape(printable(part)) for index, part in enumerate(parts) if part
    )


def _code(text: str) -> str:
    return f"<code>{html.escape(printable(text))}</code>"
