"""The entries that a dict, or the keywords that a call, may have once all writes to it are counted."""

import ast
from collections.abc import Iterable
from dataclasses import dataclass, field

from codemods.analysis.local.containers import (
    Entry,
    Write,
    initial_writes,
    is_dict,
    is_unpacked,
    item_writes_by,
    written_entries,
)
from codemods.analysis.local.definitions import bound_on_every_path
from codemods.analysis.local.scopes import loads, scope_of
from codemods.analysis.local.syntax import Function, attribute_on, call_taking, last_name
from codemods.analysis.program import Program
from codemods.analysis.unseen.stores import may_be_filled_unseen
from codemods.analysis.unseen.unknown_code import is_unresolved
from codemods.analysis.values.uses import flow_from
from codemods.source.file import parent

_READING_METHODS = frozenset({"get", "items", "keys", "values"})
_STORING_CALLS = frozenset({"append", "insert", "setdefault", "setattr", "__setitem__"})


@dataclass
class Options:
    """Named values: the keywords of a call, the items of a dict or the fields of an object."""

    entries: list[Entry] = field(default_factory=list)
    dicts: list[ast.Dict | ast.Call] = field(default_factory=list)
    """The dicts that some of the entries come through."""
    overwrites: list[Write] = field(default_factory=list)
    """The later writes whose key or value is not shown."""
    has_unknown_source: bool = False
    """Some entries may come from a mapping or from code that cannot be seen into."""
    escapes: bool = False
    """The dict goes where it cannot be followed, as the result of a hook does."""

    @property
    def is_complete(self) -> bool:
        """Whether `entries` lists everything that may be set."""
        return not (self.overwrites or self.has_unknown_source or self.escapes)

    def named(self, *names: str) -> list[Entry]:
        """The entries that have one of these names."""
        return [entry for entry in self.entries if entry.name in names]

    def value(self, name: str) -> ast.expr | None:
        """The entry's value, if it is set in exactly one place and no write may replace it."""
        found = self.named(name)
        is_overwritten = any(write.may_set(name) for write in self.overwrites)
        return found[0].value if len(found) == 1 and not is_overwritten else None

    def lacks(self, *names: str) -> bool:
        """Whether surely none of these entries is set."""
        return self.is_complete and not self.named(*names)


def keywords_of(program: Program, call: ast.Call) -> Options:
    """The call's keyword arguments, with those that come through `**`."""
    options = Options()
    for write in initial_writes(call):
        _add_write(program, options, write)
    return options


def entries_of(program: Program, mapping: ast.AST) -> Options:
    """The entries that a dict may have, those added after it is made included."""
    options = Options()
    _add_mapping(program, options, mapping)
    return options


def table_of(program: Program, origin: object) -> Options | None:
    """The entries of one `{...}` or `dict(...)`. None if it may get a key that is not written out."""
    if not is_dict(origin) or written_entries(origin) is None:
        return None
    table = entries_of(program, origin)
    is_merged = any(
        isinstance(parent(use), ast.BinOp | ast.AugAssign) for use in flow_from(program, origin).ends
    )
    return None if table.overwrites or table.has_unknown_source or is_merged else table


def initial_entries(program: Program, node: ast.expr) -> dict[str, ast.expr] | None:
    """The entries that a dict starts with, if it is written out in one place with plain keys."""
    origins = program.values.origins(node)
    entries = written_entries(origins[0]) if len(origins) == 1 else None
    return None if entries is None else {entry.name: entry.value for entry in entries}


def add_writes(program: Program, options: Options, writes: Iterable[Write]) -> None:
    """Adds later writes to the options. One whose key or value is not shown may overwrite any entry."""
    for write in writes:
        if not _add_write(program, options, write):
            options.overwrites.append(write)


def _add_write(program: Program, options: Options, write: Write) -> bool:
    """Adds the entries that the write sets, and returns whether all of them are known."""
    was_unknown, options.has_unknown_source = options.has_unknown_source, False
    if write.entry:
        options.entries.append(write.entry)
    elif write.merged:
        _add_mapping(program, options, write.merged)
    else:
        options.has_unknown_source = True
    is_known = not options.has_unknown_source
    options.has_unknown_source |= was_unknown
    return is_known


def _add_mapping(program: Program, options: Options, mapping: ast.AST) -> None:
    for origin in program.values.origins(mapping):
        if isinstance(origin, ast.BinOp) and isinstance(origin.op, ast.BitOr):
            _add_parts(program, options, [Write(origin, merged=side) for side in (origin.left, origin.right)])
        elif not is_dict(origin):
            options.has_unknown_source = True
            options.entries += _extra_keywords(program, origin) if isinstance(origin, ast.arg) else ()
        elif origin not in options.dicts:
            options.dicts.append(origin)
            _add_parts(program, options, initial_writes(origin))
            _add_later_writes(program, options, origin)


def _add_parts(program: Program, options: Options, parts: list[Write]) -> None:
    """Adds the parts that make up one dict. An unknown part may overwrite the entries to its left."""
    start = len(options.entries)
    for part in parts:
        # `dict(k=1, **other)` raises an error instead.
        earlier = [e for e in options.entries[start:] if e.key not in getattr(part.at, "keywords", ())]
        if not _add_write(program, options, part):
            options.overwrites += (Write(part.at, entry.key) for entry in earlier if part.may_set(entry.name))


def _add_later_writes(program: Program, options: Options, made: ast.expr) -> None:
    flow = flow_from(program, made)
    options.escapes |= not all(map(is_unpacked, flow.escapes))
    for use in flow.found:
        if writes := item_writes_by(use):
            add_writes(program, options, writes)
        elif member := attribute_on(use):
            options.has_unknown_source |= member.attr not in _READING_METHODS
        elif (call := call_taking(use)) and not is_unpacked(use):
            options.has_unknown_source |= is_unresolved(program, call) or last_name(call) in _STORING_CALLS
            options.overwrites += [Write(call)] if may_be_filled_unseen(program, use) else []


def _extra_keywords(program: Program, rest: ast.arg) -> list[Entry]:
    """The keywords that callers put into a `**` parameter which is read only once."""
    function = scope_of(rest)
    if not isinstance(function, Function) or function.name == "__init__" or function.args.kwarg is not rest:
        return []
    links = program.calls.callers(function).found if len(loads(rest.arg, function)) == 1 else []
    return [
        Entry(keyword.arg, keyword, keyword.value)
        for link in links
        for keyword in link.call.keywords
        if keyword.arg and not link.parameter_for(keyword.value) and len(program.calls.links(link.call)) == 1
    ]


def possible_values(options: Options, name: str) -> list[ast.expr]:
    """Each value that the code writes out for the entry, at the start or later."""
    later = (write.value for write in options.overwrites if write.selector == name)
    return [*(entry.value for entry in options.named(name)), *filter(None, later)]


def sure_value(options: Options, name: str, reader: ast.Call) -> ast.expr | None:
    """The entry's one value, if it is set on every path to the call that reads it."""
    value = options.value(name)
    if value is None or options.has_unknown_source or len(options.dicts) != 1:
        return None
    key = options.named(name)[0].key
    if parent(key) is options.dicts[0]:
        return value
    return value if scope_of(key) is scope_of(reader) and bound_on_every_path(reader, [key]) else None
