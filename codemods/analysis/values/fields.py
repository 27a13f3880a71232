"""What the project stores under a name, on objects that cannot be told apart, such as options."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator

from codemods.analysis.local.definitions import value_assigned_to
from codemods.analysis.local.scopes import scope_of
from codemods.analysis.local.syntax import Function, cached, call_taking, is_load
from codemods.analysis.memory import remembered
from codemods.analysis.program import Program
from codemods.source.file import SourceFile, parent

_NAMED_LIKE_A_FLAG = re.compile(rb"(?:^|\.)_?(?:[A-Z][A-Z\d_]{2,}$|is_|has_)")
_NEAR = 300  # bytes


def key_read_by(node: ast.AST) -> str | None:
    """The key of `x.key`, `x["key"]`, `x.get("key")`, `getattr(x, "key")` or `"key" in x`."""
    match node:
        case (
            ast.Attribute(attr=key)
            | ast.Subscript(slice=ast.Constant(value=str(key)))
            | ast.Call(func=ast.Attribute(attr="get" | "pop"), args=[ast.Constant(value=str(key)), *_])
            | ast.Call(func=ast.Name(id="getattr"), args=[_, ast.Constant(value=str(key)), *_])
            | ast.Compare(left=ast.Constant(value=str(key)), ops=[ast.In() | ast.NotIn()])
        ):
            return key
    return None


@remembered
def values_stored_under(program: Program, key: str, at: ast.AST, topic: re.Pattern[bytes]) -> list[ast.expr]:
    """The values that the node's program may give to any attribute, item, keyword or option of this name.

    Where megabytes of code have the name, a file is read only if it sets it from a flag or near `topic`.
    """
    snapshot = program.snapshot
    options = snapshot.mentioning(f"--{key.replace('_', '-')}") if "_" in key.strip("_") else []
    paths = sorted({*snapshot.naming(key), *options}, key=str)
    if program.budget.is_too_much_to_screen(paths):
        paths = [path for path in paths if snapshot.scan(path, _sets_near, key, topic)]
    files = program.index.read_same_program(paths, at).found
    return [value for file in files for value in _values_by_key(file).get(key, ())]


def _sets_near(key: str, topic: re.Pattern[bytes], data: bytes) -> bool:
    spelt = re.escape(key).replace("_", "[-_]").encode()
    stores = re.finditer(rb"""%b(?:["'\]]*\s*=(?!=)|["']\s*[:,])\s*(?:not )?([\w.]*)""" % spelt, data)
    return any(
        _NAMED_LIKE_A_FLAG.search(store[1]) or topic.search(data, store.start() - _NEAR, store.end() + _NEAR)
        for store in stores
    )


@cached
def _values_by_key(file: SourceFile) -> dict[str, list[ast.expr]]:
    found = defaultdict(list)
    for key, value in _stores(file):
        if value:
            found[key].append(value)
    return dict(found)


def _stores(file: SourceFile) -> Iterator[tuple[str, ast.expr | None]]:
    for target in file.nodes(ast.Attribute, ast.Subscript):
        if not is_load(target) and (key := key_read_by(target)):
            yield key, value_assigned_to(target)
    for variable in file.nodes(ast.Name):
        if not is_load(variable) and not isinstance(scope_of(variable), Function):
            yield variable.id, value_assigned_to(variable)
    yield from ((keyword.arg, keyword.value) for keyword in file.nodes(ast.keyword) if keyword.arg)
    for text in (node for node in file.nodes(ast.Constant) if isinstance(node.value, str)):
        yield from ((text.value.lstrip("-").replace("-", "_"), value) for value in _given_with(text))


def _given_with(text: ast.Constant) -> list[ast.expr]:
    """The values in `{"key": v}`, `setattr(x, "key", v)`, `add_argument("--key", default=v)` and the like."""
    if isinstance(table := parent(text), ast.Dict):
        return [value for key, value in zip(table.keys, table.values, strict=True) if key is text]
    if call := call_taking(text):
        following = call.args[call.args.index(text) + 1 :][:1] if text in call.args else []
        return [*following, *(given.value for given in call.keywords if given.arg in ("default", "const"))]
    return []
