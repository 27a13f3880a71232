"""What the code says about the file that a path or a stream stands for."""

import ast
import re
from dataclasses import dataclass
from fnmatch import fnmatchcase

from codemods.queries import (
    Origin,
    Part,
    Program,
    arguments,
    calls_in,
    dotted,
    file_of,
    is_load,
    last_name,
    parent,
    reachable,
    receiver,
    remembered,
    same_code,
    scope_of,
)
from codemods.training.catalogue import names

_SAME_FILE = names("open str fspath abspath realpath normpath expanduser to_absolute_path get_local_path")
_JOINS = names("join joinpath Path")
_FIELD = re.compile(r"\{[^{}]*\}|%[-\d.]*[a-z]")
_DOWNLOADS = re.compile(r"download|urlretrieve|urlopen|cached_(path|file)|(cache|load)_url|wget")
_MOST_NAMES = 16


@dataclass(frozen=True)
class FileRef:
    """One use of a file."""

    path: ast.expr
    origins: frozenset[Origin]
    names: frozenset[str]
    """What its base name may be, with `*` for each unknown piece."""

    def is_same(self, other: "FileRef") -> bool:
        """Whether both have their path from one place, or spell out one name."""
        if not self.origins.isdisjoint(other.origins) or any(
            _has_stem(a) and _has_stem(b) and (fnmatchcase(a, b) or fnmatchcase(b, a))
            for a in self.names
            for b in other.names
        ):
            return True
        is_local = any(type(node) is ast.Name for node in (self.path, *self.origins))
        where = scope_of if is_local else file_of
        return where(self.path) is where(other.path) and same_code(self.path, other.path)

    def may_be(self, other: "FileRef") -> bool:
        """Whether their names could be equal."""
        return any(_may_agree(a, b) for a in self.names for b in other.names)


def _has_stem(name: str) -> bool:
    """Whether it says more than its kind of file: by a word, or by being spelt out, as `G.pth` is."""
    return re.search(r"[A-Za-z]{2}|^\w+$", re.sub(r"(\.\w+)+$", "", name)) is not None


def _may_agree(one: str, other: str) -> bool:
    if "*" not in one or "*" not in other:
        return fnmatchcase(one, other) or fnmatchcase(other, one)
    (head, *_, tail), (start, *_, end) = one.split("*"), other.split("*")
    return (head.startswith(start) or start.startswith(head)) and (tail.endswith(end) or end.endswith(tail))


@remembered
def file_at(program: Program, path: ast.expr) -> FileRef:
    """The file that a path, or a stream opened on one, stands for."""
    found = {re.sub(r"\*+", "*", text.rpartition("/")[2]) for text in _texts(program, path, ())}
    return FileRef(path, frozenset(_made_at(program, path)), frozenset(found))


def _made_at(program: Program, node: ast.AST) -> list[Origin]:
    """The origins of a path, past `open` and other calls that keep to the same file."""

    def inner(origin: Origin) -> set[Origin]:
        if isinstance(origin, ast.Name) and isinstance(item := parent(origin), ast.withitem):
            return program.values.objects(item.context_expr)
        if isinstance(origin, ast.Call):
            given = receiver(origin, "read", "read_text", "resolve", "as_posix")
            if last_name(origin) in _SAME_FILE and origin.args:
                is_mode = re.fullmatch("[rwa][bt]?", str(getattr(origin.args[0], "value", "")))
                given = receiver(origin, "open") if is_mode else origin.args[0]
            return program.values.objects(given) if given else set()
        return set()

    ends = (origin for origin in reachable(program.values.objects(node), inner) if not inner(origin))
    return [origin for origin in ends if getattr(origin, "value", None) != ""]


def _texts(program: Program, node: ast.AST, within: tuple[Origin, ...]) -> set[str]:
    """The strings that a path may end in. Its folders may be left out."""
    found: set[str] = set()
    for origin in _made_at(program, node):
        inside = (*within, origin)
        match None if origin in within or len(within) > 5 else origin:
            case ast.Constant(str(text)):
                found.add(text.replace("[", "*"))
            case ast.BinOp(_, ast.Div(), last):
                found |= {f"/{text}" for text in _texts(program, last, inside)}
            case ast.Call(args=[*_, last]) as call if last_name(call) in _JOINS:
                found |= {f"/{text}" for text in _texts(program, last, inside)}
            case ast.BinOp(form, ast.Mod()) | ast.Call(ast.Attribute(form, "format")):
                found |= {_FIELD.sub("*", text) for text in _texts(program, form, inside)}
            case ast.JoinedStr(pieces):
                found.add("".join(str(p.value) if isinstance(p, ast.Constant) else "*" for p in pieces))
            case ast.BinOp(left, ast.Add(), right):
                ends = _texts(program, right, inside)
                found |= {start + end for start in _texts(program, left, inside) for end in ends}
            case _:
                found.add("*")
    return found if 0 < len(found) <= _MOST_NAMES else {"*"}


def _pieces(program: Program, path: ast.expr) -> list[ast.AST]:
    """The expressions that a path is put together from."""

    def parts(node: ast.AST) -> list[ast.AST]:
        if isinstance(node, ast.Name | ast.Attribute | ast.Subscript) and is_load(node):
            made = (*program.values.sources(node, ()), *((o, ()) for o in _made_at(program, node)))
            return [source for source, _ in made if isinstance(source, ast.expr | ast.arg)]
        if isinstance(node, ast.Call):
            return [*arguments(node), *program.values.nodes(node)]
        return list(ast.iter_child_nodes(node)) if isinstance(node, ast.expr) else []

    start: list[ast.AST] = [path]
    return [node for node in reachable(start, parts) if isinstance(node, ast.expr | ast.arg)]


def is_called(program: Program, path: ast.expr, word: str) -> bool:
    """Whether a variable, an option or a string that the path is made from has the word in it."""
    pieces = _pieces(program, path)
    options = (o.key for o in _made_at(program, path) if isinstance(o, Part))
    texts = (node.value if isinstance(node, ast.Constant) else last_name(node) for node in pieces)
    return any(word in str(text).lower() for text in (*texts, *options))


def download_of(program: Program, path: ast.expr) -> ast.Call | None:
    """A call that may fetch the file from the network: it returns the path, or is given it."""
    pieces = _pieces(program, path)
    variables = {(scope_of(node), name) for node in pieces if (name := dotted(node))}
    for scope in dict.fromkeys(map(scope_of, pieces)):
        for call in calls_in(scope):
            if _DOWNLOADS.search(last_name(call).lower()) and (
                call in pieces or any((scope, dotted(given)) in variables for given in arguments(call))
            ):
                return call
    return None
