"""Ways to write a program differently without changing what it does, each with a way back."""

import ast
import io
import itertools
import re
import tokenize
from collections.abc import Callable
from dataclasses import dataclass

_SIMPLE = (ast.Expr, ast.Assign, ast.AugAssign)
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_ALIASES = {
    "torch": "torch_",
    "amp": "casts_",
    "nn": "layers_",
    "optim": "opts_",
    "lr_scheduler": "schedules_",
}


@dataclass(frozen=True)
class Variation:
    vary: Callable
    """From the text and a random generator to the new text."""
    restore: Callable = lambda text: text
    """Takes out of a repaired text what would show in its syntax tree."""
    encoding: str = "utf-8"
    is_exact: bool = False
    """The repair must be, byte for byte, the expected one varied in the same way."""


def _tokens(text):
    return list(tokenize.generate_tokens(io.StringIO(text).readline))


def _blocks(text, kinds=ast.AST):
    owners = (node for node in ast.walk(ast.parse(text)) if isinstance(node, kinds))
    blocks = (getattr(node, field, None) for node in owners for field in ("body", "orelse", "finalbody"))
    return [block for block in blocks if isinstance(block, list) and block]


def _plain_lines(text):
    """The simple statements that have one line to themselves, by the index of that line."""
    lines = text.split("\n")
    return {
        s.lineno - 1: s
        for block in _blocks(text)
        for s in block
        if isinstance(s, _SIMPLE) and lines[s.lineno - 1].strip() == ast.get_source_segment(text, s)
        if not isinstance(s.value, ast.Constant) or not isinstance(s, ast.Expr)
    }


def _indent_of(line):
    return line[: len(line) - len(line.lstrip())]


def _with_indent(unit):
    def vary(text, _random):
        strings = (token for token in _tokens(text) if token.type == tokenize.STRING)
        inside = {line for token in strings for line in range(token.start[0], token.end[0])}
        return "\n".join(
            line
            if index in inside
            else re.sub(r"^(?:    )+", lambda found: unit * (len(found[0]) // 4), line)
            for index, line in enumerate(text.split("\n"))
        )

    return vary


def _mixed_line_ends(text, random):
    return re.sub("\n", lambda _: random.choice(["\n", "\r\n"]), text)


def _form_feeds(text, _random):
    return re.sub(r"\n\n(?=(def|class|for|if) )", "\n\f\n", text)


def _comments(text, random):
    lines = text.split("\n")
    for index in _plain_lines(text):
        comment = f"# remark {index}: 🙂\u2028 it's \\"
        above, beside = f"{_indent_of(lines[index])}{comment}\n{lines[index]}", f"{lines[index]}  {comment}"
        lines[index] = random.choice([above, beside, lines[index]])
    return "\n".join(lines)


def _unrelated_statements(text, random):
    """Among them a string of several lines, whose indentation is data."""
    lines, plain = text.split("\n"), _plain_lines(text)
    for block in _blocks(text, (ast.Module, ast.For, *_FUNCTIONS)):
        for statement in block[:-1]:
            if plain.get(index := statement.lineno - 1) is statement and random.random() < 0.4:
                lines[index] += f'\n{_indent_of(lines[index])}unrelated = """🙂\n  kept\n"""'
    return "\n".join(lines)


def _semicolons(text, random):
    lines, plain = text.split("\n"), _plain_lines(text)
    for index in sorted(plain, reverse=True):
        is_sibling = index + 1 in plain and plain[index + 1].col_offset == plain[index].col_offset
        if is_sibling and random.random() < 0.4:
            lines[index : index + 2] = [f"{lines[index]}; {lines[index + 1].lstrip()}"]
    return "\n".join(lines)


def _one_line_suites(text, _random):
    lines, plain = text.split("\n"), _plain_lines(text)
    sole = {block[0].lineno - 1 for block in _blocks(text) if len(block) == 1}
    for index in sorted(sole & plain.keys(), reverse=True):
        if index and lines[index - 1].endswith(":") and "#" not in lines[index - 1]:
            lines[index - 1 : index + 1] = [f"{lines[index - 1]} {lines[index].lstrip()}"]
    return "\n".join(lines)


def _continuations(text, random):
    lines = text.split("\n")
    for index, statement in _plain_lines(text).items():
        if isinstance(statement, ast.Assign) and random.random() < 0.5:
            lines[index] = lines[index].replace(" = ", f" = \\\n{_indent_of(lines[index])}    ", 1)
    return "\n".join(lines)


def _with_gaps(choose):
    """`choose(left, right, line_break)` gives what goes between two tokens of a line, or None."""

    def vary(text, _random):
        lines, depth, gaps = text.split("\n"), 0, []
        for left, right in itertools.pairwise(_tokens(text)):
            kind = tokenize.tok_name[left.type]
            depth += kind == "OP" and (left.string in "([{") - (left.string in ")]}")
            depth += 100 * ((kind == "FSTRING_START") - (kind == "FSTRING_END"))
            is_code = left.string.strip() and right.string.strip() and right.type != tokenize.COMMENT
            if is_code and depth < 100 and left.end[0] == right.start[0]:
                line_break = "\n" if depth else " \\\n"
                gap = choose(left.string, right.string, line_break + _indent_of(left.line) + " " * 8)
                gaps += [(*left.end, right.start[1], gap)] if gap else []
        for line, start, end, gap in reversed(gaps):
            lines[line - 1] = lines[line - 1][:start] + gap + lines[line - 1][end:]
        return "\n".join(lines)

    return vary


def _wide_gap(left, right, _line_break):
    return "  " if right in ("=", "(", "as", "import") or left in ("def", "class", "import", "as") else None


def _break_in_brackets(left, right, line_break):
    return line_break if line_break[0] == "\n" and (left in ("(", ",")) != (right == ")") else None


def _with_insertions(insertions_for):
    """`insertions_for(node)` gives triples of a line, a column and the text to put there."""

    def vary(text, _random):
        tree, lines = ast.parse(text), text.split("\n")
        in_strings = {n for node in ast.walk(tree) if isinstance(node, ast.JoinedStr) for n in ast.walk(node)}
        insertions = (
            found for node in ast.walk(tree) if node not in in_strings for found in insertions_for(node)
        )
        for line, column, added in sorted(insertions, reverse=True):
            lines[line - 1] = lines[line - 1][:column] + added + lines[line - 1][column:]
        return "\n".join(lines)

    return vary


def _parentheses(node):
    values = (
        [*getattr(node, "keywords", ()), node] if isinstance(node, (*_SIMPLE, ast.Call, ast.Return)) else ()
    )
    parts = [
        *(getattr(value, "value", None) for value in values),
        *(node.args if isinstance(node, ast.Call) else ()),
    ]
    for part in parts:
        if part and not isinstance(part, ast.Starred | ast.GeneratorExp) and not isinstance(node, ast.Expr):
            yield from ((part.lineno, part.col_offset, "("), (part.end_lineno, part.end_col_offset, ")"))


def _last_commas(node):
    given = [*node.args, *node.keywords] if isinstance(node, ast.Call) else []
    last = max(given, key=lambda part: (part.end_lineno, part.end_col_offset), default=None)
    if last and (last.end_lineno, last.end_col_offset + 1) == (node.end_lineno, node.end_col_offset):
        yield last.end_lineno, last.end_col_offset, ","


def _single_quotes(text, _random):
    lines = text.split("\n")
    for token in _tokens(text):
        if token.type == tokenize.STRING and re.fullmatch(r'''"[^"'\\]*"''', token.string):
            (line, start), (_, end) = token.start, token.end
            lines[line - 1] = f"{lines[line - 1][:start]}'{token.string[1:-1]}'{lines[line - 1][end:]}"
    return "\n".join(lines)


def _respelt(text, spellings):
    lines = [line.encode() for line in text.split("\n")]
    names = (n for n in ast.walk(ast.parse(text)) if isinstance(n, ast.Name) and n.id in spellings)
    for name in sorted(names, key=lambda name: -name.col_offset):
        line = lines[name.lineno - 1]
        lines[name.lineno - 1] = (
            line[: name.col_offset] + spellings[name.id].encode() + line[name.end_col_offset :]
        )
    return b"\n".join(lines).decode()


def _renamed(text, _random):
    """Names keep their words, which may break a tie."""
    nodes = list(ast.walk(ast.parse(text)))
    stored = {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    fields = (
        getattr(node, field, "") for node in nodes for field in ("arg", "name", "asname", "attr", "value")
    )
    spelt_elsewhere = {
        word for value in fields if isinstance(value, str) for word in re.findall(r"\w+", value)
    }
    declared = {name for n in nodes if isinstance(n, ast.Global | ast.Nonlocal) for name in n.names}
    own = (name for name in stored - spelt_elsewhere - declared if not name.startswith("_"))
    return _respelt(text, {name: f"our_{name}" for name in own})


def _aliased(text, _random):
    nodes = list(ast.walk(ast.parse(text)))
    for name, alias in _ALIASES.items():
        statement = re.compile(rf"^( *(?:from [\w.]+ )?import {name})$", re.MULTILINE)
        imports = [
            n for n in nodes if isinstance(n, ast.alias) and (n.asname or n.name).split(".")[0] == name
        ]
        is_rebound = any(getattr(n, "id", "") == name and isinstance(n.ctx, ast.Store) for n in nodes)
        is_parameter = any(isinstance(n, ast.arg) and n.arg == name for n in nodes)
        is_read = any(getattr(n, "id", "") == name for n in nodes)
        if is_read and len(statement.findall(text)) == len(imports) > 0 and not (is_rebound or is_parameter):
            text = statement.sub(rf"\1 as {alias}", _respelt(text, {name: alias}))
    return text


def _without_aliases(text):
    for name, alias in _ALIASES.items():
        text = re.sub(rf"(?<![\w.]){alias}\b(?!-)", name, text.replace(f"{name} as {alias}", name))
    return text


def _into_a_function(text, _random):
    """All that follows the last import or definition at the top level."""
    body, lines = ast.parse(text).body, text.split("\n")
    kinds = (ast.Import, ast.ImportFrom, ast.ClassDef, *_FUNCTIONS)
    last = max((i for i, s in enumerate(body) if any(isinstance(n, kinds) for n in ast.walk(s))), default=-1)
    kept, moved = (
        [n for s in part for n in ast.walk(s) if isinstance(n, ast.Name)]
        for part in (body[: last + 1], body[last + 1 :])
    )
    if (
        last < 0
        or '"""' in text
        or {n.id for n in moved if isinstance(n.ctx, ast.Store)} & {n.id for n in kept}
    ):
        return text
    start = body[last].end_lineno
    indented = [line and f"    {line}" for line in lines[start:]]
    return (
        "\n".join([*lines[:start], "def whole_script():", *indented, "whole_script()", ""]) if moved else text
    )


def _out_of_the_function(text):
    head, found, rest = text.partition("def whole_script():\n")
    return head + re.sub(r"(?m)^    ", "", rest.replace("\nwhole_script()\n", "\n")) if found else text


def _headed(header):
    return lambda text, _random: header + text


VARIATIONS = {
    "crlf": Variation(lambda text, _: text.replace("\n", "\r\n"), is_exact=True),
    "cr": Variation(lambda text, _: text.replace("\n", "\r"), is_exact=True),
    "bom": Variation(_headed(""), encoding="utf-8-sig", is_exact=True),
    "latin-1": Variation(_headed("# coding: latin-1\n# déjà vu\n\n"), encoding="latin-1"),
    "gbk": Variation(_headed("# -*- coding: gbk -*-\n# 训练\n\n"), encoding="gbk"),
    "no-final-newline": Variation(lambda text, _: text.removesuffix("\n"), is_exact=True),
    "tabs": Variation(_with_indent("\t"), is_exact=True),
    "two-spaces": Variation(_with_indent("  "), is_exact=True),
    "mixed-line-ends": Variation(_mixed_line_ends),
    "form-feeds": Variation(_form_feeds),
    "comments": Variation(_comments),
    "unrelated": Variation(
        _unrelated_statements, lambda text: re.sub(' *unrelated = """🙂\n  kept\n"""\n', "", text)
    ),
    "semicolons": Variation(_semicolons),
    "one-line-suites": Variation(_one_line_suites),
    "continuations": Variation(_continuations),
    "wide-gaps": Variation(_with_gaps(_wide_gap)),
    "exploded": Variation(_with_gaps(_break_in_brackets)),
    "breaks-before-dots": Variation(_with_gaps(lambda _, right, line_break: right == "." and line_break)),
    "breaks-after-dots": Variation(_with_gaps(lambda left, _, line_break: left == "." and line_break)),
    "parentheses": Variation(_with_insertions(_parentheses)),
    "last-commas": Variation(_with_insertions(_last_commas)),
    "single-quotes": Variation(_single_quotes),
    "renamed": Variation(_renamed, lambda text: re.sub(r"\bour_", "", text)),
    "aliased": Variation(_aliased, _without_aliases),
    "in-a-function": Variation(_into_a_function, _out_of_the_function),
}
