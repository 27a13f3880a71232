"""The DeepSpeed config that a value stands for: a dict, or a JSON file that is named, loaded or written."""

import ast
import os
from dataclasses import dataclass
from pathlib import Path

from codemods.analysis.local.containers import item_writes_by
from codemods.analysis.local.definitions import reaching
from codemods.analysis.local.syntax import (
    argument,
    attribute_on,
    call_of,
    call_taking,
    is_load,
    is_none,
    last_name,
    receiver,
)
from codemods.analysis.program import Program
from codemods.analysis.values.command_line import options_behind
from codemods.analysis.values.dicts import initial_entries
from codemods.analysis.values.slices import ingredients
from codemods.analysis.values.uses import flow_from
from codemods.source.configs import is_config, starting_folders
from codemods.source.file import file_of, parent

_BLOCKS = ("optimizer", "scheduler")
_PATH_JOINS = frozenset({"join", "Path", "joinpath"})
_SAME_PATH = frozenset({"str", "fspath", "abspath", "realpath", "normpath", "open"})
_SAME_PATH_METHODS = ("resolve", "absolute", "as_posix", "open", "read_text", "read")
_ONLY_LOOKS = frozenset({"print", "pprint", "dumps", "info", "debug", "HfDeepSpeedConfig", "Init"})


@dataclass(frozen=True)
class Config:
    literal: ast.expr
    """The dict display, the `dict(...)` call, or the file's one object."""
    entries: dict[str, ast.expr]
    rival: ast.AST | None
    """Some other code that relies on it."""

    @property
    def blocks(self) -> list[str]:
        return [key for key in _BLOCKS if key in self.entries]

    @property
    def is_file(self) -> bool:
        return is_config(file_of(self.literal).path)


@dataclass(frozen=True)
class Block:
    """The `optimizer` or `scheduler` entry. What is not written out is None."""

    kind: str | None
    params: dict[str, ast.expr] | None


def block_in(program: Program, config: Config, key: str) -> Block | None:
    if key not in config.entries:
        return None
    entries = _fixed_entries(program, config.entries[key]) or {}
    kind = program.values.constant(entries["type"]) if "type" in entries else None
    params = _fixed_entries(program, entries["params"]) if "params" in entries else {}
    return Block(str(kind.value) if kind else None, params)


def _fixed_entries(program: Program, node: ast.expr) -> dict[str, ast.expr] | None:
    """A block with a variable of its own may be filled in through that."""
    is_inline = isinstance(node, ast.Dict | ast.Call)
    made = (origin for origin in program.values.origins(node) if isinstance(origin, ast.AST))
    is_touched = not is_inline and any(flow_from(program, origin).found for origin in made)
    return None if is_touched else initial_entries(program, node)


def config_of(program: Program, given: ast.expr) -> Config | None:
    """None unless the value is one config, whose optimizer and scheduler no code changes."""
    source = sole_value(program, given)
    if source is None:
        return None
    uses = [use for use in flow_from(program, source).found if use is not given]
    if any(map(_may_change_blocks, uses)):
        return None
    rivals: list[ast.AST] = [use for use in uses if _relies_on_blocks(use)]
    if (entries := initial_entries(program, source)) is not None:
        return Config(source, entries, next(iter(rivals + flow_from(program, source).escapes), None))
    if isinstance(source, ast.Call) and program.callee_name(source) in ("json.load", "json.loads"):
        pieces = _pieces(program, source.args[0]) if source.args else []
    else:
        pieces = _pieces(program, source)
    if written := _written_to(program, pieces, given):
        is_dict = len(written) == 1 and initial_entries(program, written[0]) is not None
        return config_of(program, written[0]) if is_dict else None
    paths = _files_named(program, pieces)
    file = program.snapshot.file(paths[0]) if len(paths) == 1 else None
    match file.tree.body if file else None:
        case [ast.Expr(value=ast.Dict() as literal)] if entries := initial_entries(program, literal):
            rivals += _other_mentions(program, paths[0], pieces[-1], given)
            return Config(literal, entries, next(iter(rivals), None))
    return None


def sole_value(program: Program, node: ast.expr) -> ast.expr | None:
    """An option of the command line counts as its default."""
    defaults = [argument(option, None, "default") for option in options_behind(program, node)]
    if defaults:
        return sole_value(program, defaults[0]) if len(defaults) == 1 and defaults[0] else None
    only, *others = program.values.objects(node) or [None]
    return only if isinstance(only, ast.expr) and not others and not is_none(only) else None


def _may_change_blocks(use: ast.expr) -> bool:
    block = parent(use)
    if isinstance(block, ast.Subscript) and last_name(block) in (*_BLOCKS, ""):
        if any(write.selector == "type" for write in item_writes_by(block)):
            return True
    return any(write.may_set(key) for write in item_writes_by(use) for key in _BLOCKS)


def _relies_on_blocks(use: ast.expr) -> bool:
    if isinstance(above := parent(use), ast.Subscript):
        return last_name(above) in (*_BLOCKS, "")
    if call := call_taking(use):
        return last_name(call) not in (*_ONLY_LOOKS, "add_argument", "exists", "isfile")
    return last_name(attribute_on(use)) in ("copy", "items", "get")


def _pieces(program: Program, node: ast.expr, within: tuple[ast.expr, ...] = ()) -> list[ast.expr]:
    """What a path is joined from. The pieces that are not strings are unknown."""
    for binder in reaching(node, node.id).binders if isinstance(node, ast.Name) else ():
        if isinstance(item := parent(binder), ast.withitem):
            node = item.context_expr
    parts: list[ast.expr] = []
    match value := sole_value(program, node):
        case ast.BinOp(op=ast.Div(), left=left, right=right):
            parts = [left, right]
        case ast.BinOp(op=ast.Add(), left=left, right=ast.Constant(value=str(text)) as right):
            parts = [left, right] if text.startswith("/") else []
        case ast.JoinedStr(values=[ast.FormattedValue(value=left), ast.Constant(value=str(text)) as right]):
            parts = [left, right] if text.startswith("/") else []
        case ast.Call() if path := receiver(value, *_SAME_PATH_METHODS):
            parts = [path]
        case ast.Call(args=given) if last_name(value) in _PATH_JOINS:
            parts = [*filter(None, [receiver(value, "joinpath")]), *given]
        case ast.Call(args=given) if last_name(value) in _SAME_PATH:
            parts = given[:1]
    if not parts or node in within:
        return [value or node]
    return [piece for part in parts for piece in _pieces(program, part, (*within, node))]


def _written_to(program: Program, pieces: list[ast.expr], given: ast.expr) -> list[ast.expr]:
    """The values that the script itself saves as JSON under this path."""

    def spelt(path: list[ast.expr]) -> list[object]:
        return [piece.value if isinstance(piece, ast.Constant) else ast.dump(piece) for piece in path]

    found = []
    for file in dict.fromkeys(map(file_of, (given, *pieces))):
        for method in (*file.attributes.get("dump", ()), *file.attributes.get("dumps", ())):
            call = call_of(method)
            if call is None or not call.args or program.callee_name(call) not in ("json.dump", "json.dumps"):
                continue
            writing = call_taking(call)
            sink = receiver(writing, "write", "write_text") if writing else argument(call, 1, "fp")
            is_saved = sink and spelt(_pieces(program, sink)) == spelt(pieces)
            if is_saved:
                found.append(call.args[0])
    return found


def _files_named(program: Program, pieces: list[ast.expr]) -> list[Path]:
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
        sources = ingredients(program, *unknown)
        if not {"__file__", "getcwd", "cwd"} & set(map(last_name, sources)):
            return []
        name = name.lstrip("/")
    paths = dict.fromkeys(Path(os.path.realpath(folder / name)) for folder in folders)
    return [path for path in paths if is_config(path) and path in program.snapshot.contents]


def _other_mentions(program: Program, path: Path, own: ast.expr, given: ast.expr) -> list[ast.AST]:
    """The other strings that may name the file, and the other uses of this one."""
    found: list[ast.AST] = []
    for file in program.snapshot.files_mentioning(path.name):
        for text in file.nodes(ast.Constant):
            if text is not own and isinstance(text.value, str) and not isinstance(parent(text), ast.Expr):
                name = Path(text.value.lstrip("/"))
                neighbour = Path(os.path.normpath(file.path.parent / name))
                is_another = neighbour != path and neighbour in program.snapshot.contents
                if name.name == path.name and not is_another:
                    found.append(text)
    route = {*ingredients(program, given), *_opened_for(program, given)}
    options = (node for node in route if isinstance(node, ast.Attribute) and options_behind(program, node))
    reads = [read for option in options for read in file_of(option).attributes[option.attr] if is_load(read)]
    flows = (flow_from(program, start) for start in (own, *reads))
    uses = (use for flow in flows for use in flow.found if use not in route and use is not own)
    return found + [use for use in uses if _relies_on_blocks(use)]


def _opened_for(program: Program, given: ast.expr) -> list[ast.AST]:
    items = (parent(node) for node in ingredients(program, given))
    return ingredients(program, *(item.context_expr for item in items if isinstance(item, ast.withitem)))
