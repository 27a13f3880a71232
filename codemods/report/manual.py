"""The passes' own texts, as `codemod explain` finds and prints them."""

import html
import re
import textwrap
from collections.abc import Iterator, Sequence

from click import style

from codemods.api import Pass

_WIDEST_TEXT = 100
_HEADING = re.compile(r"^(\w+)\n(?= {4})", re.MULTILINE)
_FENCE = re.compile(r"```(\w+)\n(.*?)```", re.DOTALL)
_LINE_COLOURS = {"+": "green", "-": "red"}
_DECORATION = re.compile(
    r"\x1b\[[\d;]*m|[\u2500-\u257f\u200b]|^(?:[ \t]*(?:>|\[rank\d+\]:))+|\\(?=['\"_])", re.MULTILINE
)
"""Colours, boxes, quotation marks, the prefixes of processes, and escapes."""
_STRAIGHT_QUOTES = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"")
_EXCEPTION = re.compile(r"^[ \t]*[\w.]*(?:Error|Exception) ?:", re.MULTILINE)


def summary_of(rule: Pass) -> str:
    """The first line of the pass's text."""
    return rule.doc.strip().partition("\n")[0]


def sections_of(rule: Pass) -> dict[str, str]:
    """The sections of the pass's text, by heading."""
    _, *parts = _HEADING.split(rule.doc)
    return {name: textwrap.dedent(text).strip() for name, text in zip(parts[::2], parts[1::2], strict=True)}


def passes_for(text: str, passes: Sequence[Pass]) -> list[Pass]:
    """The pass of this name, or else those whose faults cause this error."""
    if named := [rule for rule in passes if rule.name == text.strip()]:
        return named
    whole = _DECORATION.sub("", html.unescape(text)).translate(_STRAIGHT_QUOTES)
    # A traceback also quotes the lines around a `raise`, and a log has warnings about other things.
    start = max((found.start() for found in _EXCEPTION.finditer(whole)), default=0)

    def reaches_last_exception(error: str) -> bool:
        return _is_in(error, whole[start:]) or (_is_in(error, whole) and not _is_in(error, whole[:start]))

    found = [rule for rule in passes if any(map(reaches_last_exception, rule.errors))]
    return found or [rule for rule in passes if any(_is_in(error, whole) for error in rule.errors)]


def _is_in(pattern: str, message: str) -> bool:
    """Whether the message has the pattern, though a terminal wrapped it or a forum read it as Markdown."""
    if re.search(pattern, " ".join(message.split())):
        return True
    try:
        loose = re.compile(re.sub(r"\\?(?:[ `]|__)[?*+]?", "", pattern).replace('"', "'"))
    except re.error:  # a plugin's `[ ]`, for one
        return False
    return bool(loose.search(re.sub(r"[\s`]|__|\*\*", "", message).replace('"', "'")))


def _filled(text: str, width: int, indent: str = "") -> str:
    width = min(width, _WIDEST_TEXT)
    return textwrap.fill(
        text,
        width,
        initial_indent=indent,
        subsequent_indent=indent,
        break_long_words=False,
        break_on_hyphens=False,
    )


def listing(passes: Sequence[Pass], width: int) -> Iterator[str]:
    """The lines that name and summarise each pass."""
    for rule in sorted(passes, key=lambda rule: rule.name):
        yield style(rule.name, bold=True)
        yield _filled(summary_of(rule), width, "    ")


def explanation(rule: Pass, width: int) -> Iterator[str]:
    """The lines of the pass's whole text, for a terminal."""
    yield style(rule.name, fg="red", bold=True)
    yield _filled(summary_of(rule), width)
    for name, text in sections_of(rule).items():
        yield ""
        yield style(name, bold=True)
        prose, *code = _FENCE.split(text)
        yield from [_filled(prose, width, "    ")] if prose.strip() else []
        for line in code[1].splitlines() if code else ():
            yield "    " + style(line, fg=_LINE_COLOURS.get(line[:1]) if code[0] == "diff" else None)
