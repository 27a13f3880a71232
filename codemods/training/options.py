"""What one keyword of a call, or one entry of a dict, may hold or surely holds when it is read."""

import ast

from codemods.analysis.local.definitions import bound_on_every_path
from codemods.analysis.local.scopes import scope_of
from codemods.analysis.values.dicts import Options
from codemods.source.file import parent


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
