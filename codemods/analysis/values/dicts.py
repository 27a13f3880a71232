"""The entries that a dict, or the keywords that a call, may have once all writes to it are counted."""

import ast
from collections.abc import Iterable
from dataclasses import dataclass, field

from codemods.analysis.local.containers import (
    Entry,
    Write,
    initial_writes,
    is_dict,
    is_read_only,
    item_writes_by,
    written_entries,
)
from codemods.analysis.local.scopes import loads, scope_of
from codemods.analysis.local.syntax import Function, attribute_on, call_taking, dotted
from codemods.analysis.program import Program
from codemods.analysis.unseen.unknown_code import is_unresolved
from codemods.analysis.values.uses import flow_from
from codemods.source.file import file_of, parent


@dataclass
class Options:
    """Named values: the keywords of a call, the items of a dict or the fields of an object."""

    entries: list[Entry] = field(default_factory=list)
    dicts: list[ast.Dict | ast.Call] = field(default_factory=list)
    """The dicts that some of them come through."""
    overwrites: list[Write] = field(default_factory=list)
    """The later writes whose key or value is not shown."""
    has_unknown_source: bool = False
    """Some entries may come from a mapping or from code that cannot be seen into."""
    escapes: bool = False
    """It goes where it cannot be followed, as the result of a hook does."""

    @property
    def is_complete(self) -> bool:
        """Whether `entries` has all that it may hold."""
        return not (self.overwrites or self.has_unknown_source or self.escapes)

    def named(self, *names: str) -> list[Entry]:
        return [entry for entry in self.entries if entry.name in names]

    def value(self, name: str) -> ast.expr | None:
        """The entry's value, if it is set in exactly one place."""
        found = self.named(name)
        is_overwritten = any(write.may_set(name) for write in self.overwrites)
        return found[0].value if len(found) == 1 and not is_overwritten else None

    def lacks(self, *names: str) -> bool:
        """Whether it surely has none of these entries."""
        return self.is_complete and not self.named(*names)


def keywords_of(program: Program, call: ast.Call) -> Options:
    """The call's keywords, with those that come through `**`."""
    options = Options()
    add_writes(program, options, initial_writes(call), is_later=False)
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


def add_writes(program: Program, options: Options, writes: Iterable[Write], *, is_later: bool = True) -> None:
    """Counts the writes among the options. Only later ones may overwrite an entry."""
    for write in writes:
        was_unknown, options.has_unknown_source = options.has_unknown_source, False
        if write.entry:
            options.entries.append(write.entry)
        elif write.merged:
            _add_mapping(program, options, write.merged)
        else:
            options.has_unknown_source = True
        if is_later and options.has_unknown_source:
            options.overwrites.append(write)
        options.has_unknown_source |= was_unknown


def _add_mapping(program: Program, options: Options, mapping: ast.AST) -> None:
    for origin in program.values.origins(mapping):
        if isinstance(origin, ast.BinOp) and isinstance(origin.op, ast.BitOr):
            _add_mapping(program, options, origin.left)
            _add_mapping(program, options, origin.right)
        elif not is_dict(origin):
            options.has_unknown_source = True
            options.entries += _extra_keywords(program, origin) if isinstance(origin, ast.arg) else ()
        elif origin not in options.dicts:
            options.dicts.append(origin)
            add_writes(program, options, initial_writes(origin), is_later=False)
            _add_later_writes(program, options, origin)


def _add_later_writes(program: Program, options: Options, made: ast.expr) -> None:
    flow = flow_from(program, made)
    options.escapes |= not all(map(is_read_only, flow.escapes))
    options.overwrites += (Write(target) for binder in flow.bindings for target in _merges_into(binder))
    for use in flow.found:
        if writes := item_writes_by(use):
            add_writes(program, options, writes)
        elif not is_read_only(use):
            taker = call_taking(use)
            options.has_unknown_source |= bool(attribute_on(use) or (taker and is_unresolved(program, taker)))


def _merges_into(binder: ast.AST) -> list[ast.expr]:
    """The targets of `variable |= other` in the variable's scope."""
    targets = (statement.target for statement in file_of(binder).nodes(ast.AugAssign))
    return [t for t in targets if dotted(t) == dotted(binder) and scope_of(t) is scope_of(binder)]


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
