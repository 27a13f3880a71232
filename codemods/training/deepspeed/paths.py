"""Works out which JSON file a path in a script names, and what the script saves there."""

import ast
import os
from pathlib import Path

from codemods.analysis.local.definitions import reaching
from codemods.analysis.local.syntax import argument, call_of, call_taking, last_name, receiver
from codemods.analysis.program import Program
from codemods.analysis.values.constants import options_behind
from codemods.analysis.values.slices import backward_slice
from codemods.source.configs import is_config, starting_folders
from codemods.source.file import file_of, parent

_PATH_JOINS = frozenset({"join", "Path", "joinpath"})
_SAME_PATH = frozenset({"str", "fspath", "abspath", "realpath", "normpath", "open"})
_SAME_PATH_METHODS = ("resolve", "absolute", "as_posix", "open", "read_text", "read")


def sole_value(program: Program, node: ast.expr) -> ast.expr | None:
    """The one expression that makes the value. A command-line option counts as its default."""
    defaults = [argument(option, None, "default") for option in options_behind(program, node)]
    if defaults:
        return sole_value(program, defaults[0]) if len(defaults) == 1 and defaults[0] else None
    only, *others = program.values.objects(node) or [None]
    return only if isinstance(only, ast.expr) and not others else None


def path_pieces(program: Program, node: ast.expr, within: tuple[ast.expr, ...] = ()) -> list[ast.expr]:
    """What a path is joined from. The pieces that are not strings are unknown."""
    for binder in reaching(node, node.id).binders if isinstance(node, ast.Name) else ():
        if isinstance(item := parent(binder), ast.withitem):
            node = item.context_expr
    parts: list[ast.expr] = []
    match value := sole_value(program, node):
        case ast.BinOp(op=ast.Div(), left=left, right=right):
            parts = [left, right]
        case ast.BinOp(left, ast.Add(), right) | ast.JoinedStr([ast.FormattedValue(left), right]):
            is_joined = isinstance(right, ast.Constant) and str(right.value).startswith("/")
            parts = [left, right] if is_joined else []
        case ast.Call() if path := receiver(value, *_SAME_PATH_METHODS):
            parts = [path]
        case ast.Call(args=given) if last_name(value) in _PATH_JOINS:
            parts = [*filter(None, [receiver(value, "joinpath")]), *given]
        case ast.Call(args=given) if last_name(value) in _SAME_PATH:
            parts = given[:1]
    if not parts or node in within:
        return [value or node]
    return [piece for part in parts for piece in path_pieces(program, part, (*within, node))]


def json_saved_to(program: Program, pieces: list[ast.expr], given: ast.expr) -> list[ast.expr]:
    """The values that the script itself saves as JSON under this path."""

    def spelt(path: list[ast.expr]) -> list[object]:
        return [piece.value if isinstance(piece, ast.Constant) else ast.dump(piece) for piece in path]

    found = []
    for file in dict.fromkeys(map(file_of, (given, *pieces))):
        for call in map(call_of, (*file.attributes.get("dump", ()), *file.attributes.get("dumps", ()))):
            if call and call.args and program.callee_name(call) in ("json.dump", "json.dumps"):
                writing = call_taking(call)
                sink = receiver(writing, "write", "write_text") if writing else argument(call, 1, "fp")
                if sink and spelt(path_pieces(program, sink)) == spelt(pieces):
                    found.append(call.args[0])
    return found


def configs_at(program: Program, pieces: list[ast.expr]) -> list[Path]:
    """The JSON files in the snapshot that the path may name."""
    known: list[str] = []
    for piece in reversed(pieces):
        if not isinstance(piece, ast.Constant) or not isinstance(piece.value, str):
            break
        known.insert(0, piece.value)
    if not known:
        return []
    name = "/".join(known)
    folders = starting_folders(file_of(pieces[-1]).path, program.snapshot.root)
    if unknown := pieces[: -len(known)]:
        sources = backward_slice(program, *unknown)
        if not {"__file__", "getcwd", "cwd"} & set(map(last_name, sources)):
            return []
        name = name.lstrip("/")
    paths = dict.fromkeys(Path(os.path.realpath(folder / name)) for folder in folders)
    return [path for path in paths if is_config(path) and path in program.snapshot.contents]
