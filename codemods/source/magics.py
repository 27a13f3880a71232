"""Masks what IPython would not pass to Python.

A mask keeps every line and can be undone without knowing the original, so it may be moved and indented.
"""

import re

from codemods.source.decoding import SourceError, split_lines
from codemods.source.file import parse

_HIDDEN = "#%%codemod "
_STAND_IN, _OPENING, _CLOSING = (f"{code}  {_HIDDEN}" for code in ("__magic__", "__magic__(", ")"))
_MASK = re.compile(rf"__magic__\(?  {_HIDDEN}|(?<![^\r\n])[ \t]*(?:\)  )?{_HIDDEN}")

# A magic that runs the rest of its line is spelt as one name, sign for sign, so that columns stay.
_TO_SIGNS = {code: 0x12000 + code for code in range(0x20, 0x7F)}
_FROM_SIGNS = {sign: code for code, sign in _TO_SIGNS.items()}
_SIGN = "[\U00012020-\U0001207e]"
_DISGUISED = re.compile(f"({_SIGN}+)[;=]")

_TARGET = r"""[ \t]*([\w(\[][\w.,()\[\]'" ]*= *(?=[!%]))?"""
_TIMED = re.compile(
    rf"{_TARGET}(%(?:time|timeit|prun|lprun|memit|mprun)(?: +-(?:[nrpslfTD] *[!-~]+|[a-z]+))* *) (?=\S)"
)
_MAGIC = re.compile(
    rf"{_TARGET}()(?:[!%?]|[^\s#]+\?\s*$"
    r"|(?:pip|conda|cd|ls|cat|mkdir|rm|cp|mv|env|matplotlib|run|load_ext|autoreload) )"
)
_RUNS_PYTHON = re.compile(r"\s*%%(time|timeit|capture|prun|memit)\b")


class CellError(Exception):
    """IPython could not run the cell either, as far as can be told."""


def masked(source: str) -> str:
    """The cell's source with its magics masked, so that it parses. Raises CellError if it cannot."""
    lines = split_lines(source)
    first = _cell_magic(lines)
    if first is not None:
        last = first + 1 if _RUNS_PYTHON.match(lines[first]) else len(lines)
        lines[first:last] = [_HIDDEN + line for line in lines[first:last]]
    # Only the parser can tell a magic from a line that continues an expression or a string.
    while error := first_error("".join(lines)):
        index = min(error.lineno or 1, len(lines)) - 1
        if not _mask_line(lines, index, is_stray=error.msg == "unexpected indent"):
            raise CellError(f"line {index + 1}: {error.msg}")
    return "".join(lines)


def hidden(source: str) -> str:
    """The source with every line masked as a comment."""
    return "".join(_HIDDEN + line for line in split_lines(source))


def unmasked(code: str) -> str:
    """The code with all masks undone."""
    return _DISGUISED.sub(lambda found: found[1].translate(_FROM_SIGNS) + " ", _MASK.sub("", code))


def runnable(code: str) -> str:
    """The code without the masks of magics such as `%time`, so that the rest of their lines can run."""
    return _DISGUISED.sub("", code)


def has_mask(text: str) -> bool:
    return _HIDDEN in text or re.search(_SIGN, text) is not None


def cell_magic(source: str) -> str | None:
    """The line of the cell's `%%` magic, if it has one."""
    lines = split_lines(source)
    first = _cell_magic(lines)
    return None if first is None else lines[first].strip()


def _cell_magic(lines: list[str]) -> int | None:
    """The index of the line with the `%%` magic. Colab lets comments come before it."""
    first = next((index for index, line in enumerate(lines) if line.strip()[:1] not in ("", "#")), None)
    return first if first is not None and lines[first].lstrip().startswith("%%") else None


def _mask_line(lines: list[str], index: int, *, is_stray: bool) -> bool:
    """Masks the magic that starts on this line, and returns whether there is one."""
    line = lines[index]
    if (timed := _TIMED.match(line)) and not is_stray:
        name = timed[2].translate(_TO_SIGNS) + ("=" if timed[1] else ";")
        lines[index] = line[: timed.start(2)] + name + line[timed.end() :]
        if not first_error(_statement_at(lines, index).lstrip()):
            return True
        lines[index] = line
    found = _MAGIC.match(line)
    if found is None:
        return False
    last = index + len(split_lines(_statement_at(lines, index))) - 1
    lines[index : last + 1] = [_HIDDEN + part for part in lines[index : last + 1]]
    if not is_stray:
        # Brackets make one statement of a continued line, so that nothing is inserted into it.
        lines[last] = _CLOSING + lines[last].removeprefix(_HIDDEN)
        at = found.start(2)
        lines[index] = line[:at] + (_OPENING if last > index else _STAND_IN) + line[at:]
    return True


def _statement_at(lines: list[str], index: int) -> str:
    ends = (at for at in range(index, len(lines)) if not lines[at].rstrip("\r\n").endswith("\\"))
    return "".join(lines[index : next(ends, len(lines)) + 1])


def first_error(code: str) -> SyntaxError | None:
    """The code's first syntax error, if it has any."""
    try:
        parse(code)
    except SourceError as error:
        return error.__context__ if isinstance(error.__context__, SyntaxError) else SyntaxError(str(error))
    except ValueError as error:
        return SyntaxError(str(error))
    return None
