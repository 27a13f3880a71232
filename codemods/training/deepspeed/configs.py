"""The DeepSpeed config that a value stands for: a dict, or a JSON file that is named, loaded or written."""

import ast
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from codemods.analysis.local.computed_names import may_spell
from codemods.analysis.local.containers import initial_writes, is_dict, item_writes_by
from codemods.analysis.local.syntax import attribute_on, call_of, call_taking, is_load, last_name
from codemods.analysis.program import Program
from codemods.analysis.values.constants import constant_value, options_behind
from codemods.analysis.values.dicts import initial_entries
from codemods.analysis.values.slices import backward_slice
from codemods.analysis.values.uses import flow_from
from codemods.source.configs import is_config
from codemods.source.file import file_of, parent
from codemods.training.deepspeed.paths import configs_at, json_saved_to, path_pieces, sole_value
from codemods.training.roles import uses_of_origins

_BLOCKS = ("optimizer", "scheduler")
_ONLY_LOOKS = frozenset({"print", "pprint", "dumps", "info", "debug", "HfDeepSpeedConfig", "Init"})


@dataclass(frozen=True)
class Block:
    """The `optimizer` or `scheduler` entry of a config. What is not written out is None."""

    kind: str | None
    params: dict[str, ast.expr] | None


@dataclass(frozen=True)
class Config:
    literal: ast.expr
    """The dict display, the `dict(...)` call, or the file's one object."""
    blocks: dict[str, Block]
    """Those of `optimizer` and `scheduler` that it has."""
    other_users: list[ast.AST]
    """The other code that may rely on the blocks."""
    uses: list[ast.expr]
    """The reads of the dict in the script, through which it may be changed."""

    @property
    def is_file(self) -> bool:
        return is_config(file_of(self.literal).path)


def settings_of(program: Program, config: Config, *keys: str) -> list[ast.expr]:
    """Each value that may stand under these nested keys. Code that hides the value stands for it."""
    values, uses = [config.literal], config.uses
    for key in keys:
        tables = [origin for value in values for origin in program.values.objects(value) if is_dict(origin)]
        writes = [write for table in tables for write in initial_writes(table)]
        writes += [write for use in uses for write in item_writes_by(use)]
        values = [value for value in values if not all(map(is_dict, program.values.objects(value)))]
        values += [write.value or write.at for write in writes if write.may_set(key)]
        reads = [read for use in uses if (read := _item_read_from(use, key))]
        uses = [*reads, *uses_of_origins(program, [*reads, *values])]
    return values


def _item_read_from(use: ast.expr, key: str) -> ast.expr | None:
    """The `use[key]`, `use.get(key)` or `use.setdefault(key)` that the use may stand in."""
    match call_of(attribute_on(use)) or parent(use):
        case (
            ast.Subscript(slice=index) | ast.Call(ast.Attribute(attr="get" | "setdefault"), [index, *_])
        ) as read:
            return read if may_spell(index, key) else None
    return None


def config_of(program: Program, given: ast.expr) -> Config | None:
    """The config that the value stands for, if it is one config whose blocks no code changes."""
    source = sole_value(program, given)
    if source is None:
        return None
    flow = flow_from(program, source)
    if any(map(_may_change_blocks, flow.found)):
        return None
    users: list[ast.AST] = [use for use in flow.found if use is not given and _relies_on_blocks(use)]
    if (entries := initial_entries(program, source)) is not None:
        return Config(source, _blocks(program, entries), users + flow.escapes, list(flow.found))
    if isinstance(source, ast.Call) and program.callee_name(source) in ("json.load", "json.loads"):
        pieces = path_pieces(program, source.args[0]) if source.args else []
    else:
        pieces = path_pieces(program, source)
    if saved := json_saved_to(program, pieces, given):
        is_dict = len(saved) == 1 and initial_entries(program, saved[0]) is not None
        return config_of(program, saved[0]) if is_dict else None
    paths = configs_at(program, pieces)
    file = program.snapshot.file(paths[0]) if len(paths) == 1 else None
    match file.tree.body if file else None:
        case [ast.Expr(value=ast.Dict() as literal)] if entries := initial_entries(program, literal):
            users += _other_names_of(program, paths[0], pieces[-1])
            users += _other_uses_of_name(program, pieces[-1], given)
            return Config(literal, _blocks(program, entries), users, list(flow.found))
    return None


def _blocks(program: Program, entries: dict[str, ast.expr]) -> dict[str, Block]:
    return {key: _block(program, entries[key]) for key in _BLOCKS if key in entries}


def _block(program: Program, node: ast.expr) -> Block:
    entries = _fixed_entries(program, node) or {}
    kind = constant_value(program, entries.get("type"))
    params = _fixed_entries(program, entries["params"]) if "params" in entries else {}
    return Block(kind if isinstance(kind, str) else None, params)


def _fixed_entries(program: Program, node: ast.expr) -> dict[str, ast.expr] | None:
    """The entries of a nested dict, unless it has a variable through which they may change."""
    is_inline = isinstance(node, ast.Dict | ast.Call)
    is_used = not is_inline and uses_of_origins(program, program.values.origins(node))
    return None if is_used else initial_entries(program, node)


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


def _other_names_of(program: Program, path: Path, own: ast.expr) -> Iterator[ast.Constant]:
    """The strings, other than `own`, that may name the file."""
    for file in program.snapshot.files_mentioning(path.name):
        for text in file.nodes(ast.Constant):
            if text is not own and isinstance(text.value, str) and not isinstance(parent(text), ast.Expr):
                name = Path(text.value.lstrip("/"))
                neighbour = Path(os.path.normpath(file.path.parent / name))
                is_another = neighbour != path and neighbour in program.snapshot.contents
                if name.name == path.name and not is_another:
                    yield text


def _other_uses_of_name(program: Program, name: ast.expr, given: ast.expr) -> list[ast.expr]:
    """The uses of the file's name that may rely on its blocks, apart from those that lead to `given`."""
    route = backward_slice(program, given)
    opened = (item.context_expr for item in map(parent, route) if isinstance(item, ast.withitem))
    route += backward_slice(program, *opened)
    options = (node for node in route if isinstance(node, ast.Attribute) and options_behind(program, node))
    reads = [read for option in options for read in file_of(option).attributes[option.attr] if is_load(read)]
    uses = (use for start in (name, *reads) for use in flow_from(program, start).found)
    return [use for use in uses if use is not name and use not in route and _relies_on_blocks(use)]
