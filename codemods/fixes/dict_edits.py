"""Adds, drops and renames the items of a dict, whether it is written `{...}` or `dict(...)`."""

import ast
from collections.abc import Collection, Mapping

from codemods.fixes.names import quoted
from codemods.operations import EditArguments, EditEntries, Operation, RenameKeyword, Replace
from codemods.queries import spliced


def add_entries(table: ast.Dict | ast.Call, items: Mapping[str, str]) -> Operation:
    """Appends entries, given as the code of each value by its key."""
    if isinstance(table, ast.Call):
        return EditArguments(table, add=tuple(f"{name}={code}" for name, code in items.items()))
    return EditEntries(table, add=tuple(f"{quoted(name, table)}: {code}" for name, code in items.items()))


def drop_entries(
    table: ast.Dict | ast.Call, names: Collection[str], *, keeps_comments: bool = False
) -> Operation:
    if isinstance(table, ast.Call):
        dropped = tuple(keyword for keyword in table.keywords if keyword.arg in names)
        return EditArguments(table, drop=dropped, keeps_comments=keeps_comments)
    return EditEntries(table, drop=tuple(names), keeps_comments=keeps_comments)


def rename_entry(key: ast.AST, old: str, new: str) -> Operation:
    """Renames a key that is spelt as a keyword, a string or an attribute."""
    if isinstance(key, ast.keyword):
        return RenameKeyword(key, new)
    return Replace(key, new.join(spliced(key, {}).rsplit(old, 1)))
