"""Findings for people to read. The styles are stripped unless the output is a terminal."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path

from click import style, unstyle

from codemods.engine.plan import Plan
from codemods.findings import Finding, Grade, Location, display_path

_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_WIDEST_EXCERPT = 160
_LONGEST_SCOPE = 100
_MOST_NAMED = 3


def printable(text: str) -> str:
    """The text with control characters escaped, so that it cannot steer the terminal."""
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def check_report(plan: Plan, width: int | None, scope: str = "") -> Iterator[str]:
    """The lines that `check` prints, wrapped at `width`. `scope` has the next command's arguments."""
    yield from _findings(plan.remaining, "fix", set(), width)
    yield from _warnings(plan)
    yield from _by_pass({"found": plan.remaining})
    yield _wrapped(check_summary(plan, scope), width)


def check_summary(plan: Plan, scope: str) -> str:
    """The last line of `check`."""
    noun = "new problem" if plan.baselined else "problem"
    found = f"Found {count(len(plan.remaining), noun)}." if plan.remaining else f"No {noun}s found."
    return " ".join([found, *_next_steps(plan.remaining, plan.baselined, scope), *_caveats(plan)])


def apply_report(
    plan: Plan, next_step: str, width: int | None, scope: str = "", *, dry_run: bool, is_brief: bool
) -> Iterator[str]:
    """The lines that `apply` prints. A brief report leaves out the fixes, which were just shown."""
    remaining = plan.remaining_before_writing() if dry_run else plan.remaining
    fixed, verb = [applied.finding for applied in plan.applied], "would fix" if dry_run else "fixed"
    notes: set[str] = set()
    yield from _findings([] if is_brief else fixed, verb, notes, width)
    yield from _findings([f for f in remaining if not (is_brief and f.fix)], "fix", notes, width)
    yield from _warnings(plan)
    if dry_run and not all(path.is_relative_to(Path.cwd().resolve()) for path in plan.contents):
        yield "git and patch refuse paths outside this directory; run from a folder that holds all the files."
    yield from _by_pass({verb: fixed, "left": remaining})
    summary = []
    if fixed:
        summary.append(
            f"{verb.capitalize()} {count(len(fixed), 'problem')} in {count(len(plan.contents), 'file')}."
        )
    if remaining:
        summary += [
            f"{count(len(remaining), 'problem')} left.",
            *_next_steps(remaining, plan.baselined, scope),
        ]
    summary = [*(summary or ["Nothing to fix."]), *_caveats(plan), *([next_step] if fixed else [])]
    yield _wrapped(" ".join(filter(None, summary)), width)


def _by_pass(columns: Mapping[str, Sequence[Finding]]) -> Iterator[str]:
    counts = {
        title: Counter(f.pass_name for f in findings) for title, findings in columns.items() if findings
    }
    if counts:
        yield style("  ".join((*counts, "pass")), bold=True)
    for name in sorted({name for column in counts.values() for name in column}):
        yield "  ".join(
            (*(str(column[name] or "").rjust(len(title)) for title, column in counts.items()), name)
        )


def _findings(
    findings: Sequence[Finding], verb: str, notes_given: set[str], width: int | None
) -> Iterator[str]:
    for finding in findings:
        yield from describe(finding, verb, width, notes_given)
        yield ""
        notes_given.update(finding.fix.notes if finding.fix else ())


def describe(
    finding: Finding, verb: str, width: int | None, notes_given: Collection[str] = ()
) -> Iterator[str]:
    """The lines for one finding: its message, an excerpt, and its fix or the reason for none."""
    location, fix = finding.location, finding.fix
    where = style(printable(f"{location.label}:{location.column}:"), bold=True)
    name = style(finding.pass_name, fg="red", bold=True)
    yield _wrapped(printable(finding.message), width, f"{where} {name} ", "  ")
    yield from _excerpt(location, width or _WIDEST_EXCERPT)
    if fix is None:
        yield _remark("no fix", "yellow", finding.reason or "", width)
        return
    yield _remark(verb if fix.grade is Grade.CERTAIN else f"{verb} (review)", "green", fix.title, width)
    for note in fix.notes:
        if note not in notes_given or fix.grade is Grade.REVIEW:
            yield _remark("note", "cyan", note, width)


def remarks_on(finding: Finding) -> list[str]:
    """The plain lines that follow a finding's message in an annotation: its fix, or why it has none."""
    fix = finding.fix
    if fix is None:
        return [f"no fix: {finding.reason}"]
    label = "fix" if fix.grade is Grade.CERTAIN else "fix (review)"
    return [f"{label}: {fix.title}", *(f"note: {note}" for note in fix.notes)]


def _remark(label: str, colour: str, text: str, width: int | None) -> str:
    return _wrapped(printable(text), width, f"  {style(label + ':', fg=colour, bold=True)} ", "    ")


def _wrapped(text: str, width: int | None, lead: str = "", indent: str = "") -> str:
    if width is None:
        return lead + text
    lines, used = [lead], _width(unstyle(lead))
    for word in re.findall(r"(?:`[^`]{1,40}`|\S)+", text):
        if used + _width(word) > width and used > len(indent):
            lines.append(indent)
            used = len(indent)
        lines[-1] += f"{word} "
        used += _width(word) + 1
    return "\n".join(line.rstrip() for line in lines)


def _excerpt(location: Location, width: int) -> Iterator[str]:
    line, gutter = location.source_line, f"  {location.lines_in_cell[0]} |"
    room = max(width - len(gutter) - 1, 20)
    start = location.column - 1
    end = location.end_column - 1 if location.end_line == location.line else len(line.rstrip())
    first = max(len(line) - len(line.lstrip()), min(start - room // 2, len(line) - room))
    before, marked, shown = (
        printable(line[a:b]).replace("\t", " ")
        for a, b in ((first, start), (start, end), (first, first + room))
    )
    carets = " " * _width(before) + "^" * max(1, min(_width(marked), _width(shown) - _width(before)))
    yield f"{style(gutter, fg='blue')} {shown}"
    yield f"{style('|'.rjust(len(gutter)), fg='blue')} {style(carets, fg='red')}"


def _width(text: str) -> int:
    return sum(
        0 if unicodedata.combining(c) else 2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text
    )


def _warnings(plan: Plan) -> Iterator[str]:
    for path, reason in plan.skipped.items():
        where = style(f"{printable(display_path(path))}:", bold=True)
        yield f"{where} {style('skipped:', fg='yellow')} {printable(reason)}"
    for notice in plan.notices:
        where = style(printable(f"{notice.location.label}:{notice.location.column}:"), bold=True)
        yield f"{where} {style(notice.kind + ':', fg='yellow')} {printable(notice.message)}"


def _caveats(plan: Plan) -> Iterator[str]:
    if plan.baselined:
        yield f"The baseline hides {count(len(plan.baselined), 'known problem')}."
    if plan.stale:
        yield f"--prune-baseline would drop {count(plan.stale, 'line')} from the baseline."
    if plan.notices:
        yield f"{count(len(plan.notices), 'warning')} about suppressions."
    if sources := plan.targets.by_source():
        parts = (
            f"{_libraries(names)} from {printable(source)}"
            for source, names in list(sources.items())[:_MOST_NAMED]
        )
        yield f"Targets: {'; '.join(parts)}{'; and more' * (len(sources) > _MOST_NAMED)}."
    if plan.hidden:
        them = "it" if plan.hidden == 1 else "them"
        yield f"{count(plan.hidden, 'more problem')} on today's releases; see {them} with --upgrade."
    if plan.skipped:
        yield f"Skipped {count(len(plan.skipped), 'file')}."
    if plan.unparsed:
        yield unparsed_remark(plan)
    if plan.errors:
        yield f"This is incomplete, because of {count(len(plan.errors), 'internal error')}."


def unparsed_remark(plan: Plan) -> str:
    return f"Did not parse {count(plan.unparsed, 'file')} that no pass needed; name one to check its syntax."


def _libraries(names: Sequence[str]) -> str:
    others = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + (f" and {count(others, 'other')}" if others > 0 else "")


def _next_steps(findings: Sequence[Finding], baselined: Sequence[Finding], scope: str) -> Iterator[str]:
    grades = [finding.fix.grade for finding in findings if finding.fix]
    for grade, command in ((Grade.CERTAIN, "codemod apply"), (Grade.REVIEW, "codemod apply --review")):
        if grade in grades:
            whole = f"`{command} {printable(scope)}".rstrip() + "`"
            named = whole if len(scope) <= _LONGEST_SCOPE else f"With the same arguments, `{command}`"
            known = sum(finding.fix.grade is grade for finding in baselined if finding.fix)
            yield f"{named} fixes {grades.count(grade)}{f', and {known} in the baseline' if known else ''}."


def count(number: int, noun: str) -> str:
    """The number with its noun, as in "1 file" or "2 files"."""
    return f"{number} {noun}{'' if number == 1 else 's'}"
