"""Where a file's statements, headers and comments lie, by line."""

import ast
import re
from dataclasses import dataclass
from functools import cached_property

from codemods.source.file import SourceFile, ancestors

_INDENT = re.compile(r"[ \t\f]*")


def first_line(statement: ast.stmt) -> int:
    """The line on which the statement starts, counting its decorators."""
    decorators: list[ast.expr] = getattr(statement, "decorator_list", [])
    return decorators[0].lineno if decorators else statement.lineno


def last_line(statement: ast.stmt) -> int:
    return statement.end_lineno or statement.lineno


@dataclass(frozen=True)
class Clause:
    """A header and its block. Lines are given as half-open ranges."""

    field: str
    block: list[ast.stmt]
    lead: range
    """Comments and blank lines above the header."""
    header: range
    body: range
    is_inline: bool = False
    is_elif: bool = False


class Layout:
    """The lines of a file, each with a line end, and the lines that its statements take up."""

    def __init__(self, file: SourceFile) -> None:
        self.file = file
        self.lines = list(file.lines)
        self.newline = self._ending(self.lines[0] if self.lines else "") or "\n"
        self.lacks_final_newline = bool(self.lines) and not self._ending(self.lines[-1])
        if self.lacks_final_newline:
            self.lines[-1] += self.newline
        self.text = "".join(self.lines)
        self._starts = [*file.line_starts[:-1], len(self.text)]

    @staticmethod
    def _ending(line: str) -> str:
        return line[len(line.rstrip("\r\n")) :]

    def newline_at(self, line: int) -> str:
        return self._ending(self.lines[line - 1])

    def offset(self, line: int) -> int:
        return self._starts[line - 1]

    def indent(self, line: int) -> str:
        found = _INDENT.match(self.lines[line - 1])
        return found.group().rpartition("\f")[2] if found else ""

    def is_blank(self, line: int) -> bool:
        return not self.lines[line - 1].strip()

    def is_comment(self, line: int) -> bool:
        return self.lines[line - 1].lstrip().startswith("#") and line not in self.inside_strings

    def is_code(self, line: int) -> bool:
        return not self.is_blank(line) and not self.is_comment(line)

    def starts_line(self, statement: ast.stmt) -> bool:
        """Whether only indentation precedes the statement on its line."""
        return not self.text[self.offset(statement.lineno) : self.file.span(statement)[0]].strip()

    def _continues(self, line: int) -> bool:
        return line - 1 not in self.file.comments and self.lines[line - 2].rstrip().endswith("\\")

    def is_elif(self, statement: ast.stmt) -> bool:
        return isinstance(statement, ast.If) and self.text.startswith("elif", self.file.span(statement)[0])

    @cached_property
    def inside_strings(self) -> set[int]:
        """Lines that begin inside a string, where indentation is data."""
        return {line for found in self.file.lexemes for line in range(found.line + 1, found.last_line + 1)}

    def unit_near(self, statement: ast.stmt) -> str:
        """One level of indentation, as the nearest block above has it."""
        own = self.indent(statement.lineno)
        for above in ancestors(statement):
            outer = self.indent(getattr(above, "lineno", statement.lineno))
            if len(outer) < len(own) and own.startswith(outer):
                return own[len(outer) :]
        indented = (s for s in self.file.statements if s.col_offset and self.starts_line(s))
        return self.indent(min((s.lineno for s in indented), default=statement.lineno)) or "    "

    def end_with_comments(self, last: int, indent: str) -> int:
        """The line after `last` and after the comments that follow it, indented more than `indent`."""
        end = last + 1
        for line in range(last + 1, len(self.lines) + 1):
            if self.is_comment(line) and len(self.indent(line)) > len(indent):
                end = line + 1
            elif not self.is_blank(line):
                break
        return end

    def extent(self, statement: ast.stmt) -> range:
        """The statement's lines, with the comments that close its last block."""
        start, last = first_line(statement), last_line(statement)
        is_compound = hasattr(statement, "body") or isinstance(statement, ast.Match)
        return range(start, self.end_with_comments(last, self.indent(start)) if is_compound else last + 1)

    def clauses(self, statement: ast.stmt) -> list[Clause]:
        """The headers and blocks of a compound statement, in order."""
        parts = [*getattr(statement, "handlers", ()), *getattr(statement, "cases", ())]
        blocks = [("body", getattr(statement, "body", [])), *(("handler", part.body) for part in parts)]
        blocks += [(field, getattr(statement, field, [])) for field in ("orelse", "finalbody")]
        found = []
        cursor = first_line(statement)
        for field, block in blocks:
            if not block:
                continue
            start = next(line for line in range(cursor, len(self.lines) + 1) if self.is_code(line))
            is_elif = field == "orelse" and self.is_elif(block[0])
            is_inline = not self.starts_line(block[0]) or self._continues(block[0].lineno)
            opens = first_line(block[0])
            while not is_inline and not is_elif and not self.is_code(opens - 1):
                opens -= 1
            end = self.end_with_comments(last_line(block[-1]), self.indent(start))
            header, body = range(start, opens), range(opens, end)
            found.append(Clause(field, block, range(cursor, start), header, body, is_inline, is_elif))
            cursor = end
        return found
