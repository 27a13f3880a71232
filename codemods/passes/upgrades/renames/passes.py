"""Makes a pass of a library's table: its findings, their fixes, and the list of rows in its manual."""

import ast
import re
import textwrap
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from codemods.api import Pass
from codemods.findings import CannotFix, Finding, Fix, Grade, Location
from codemods.operations import Operation
from codemods.passes.upgrades.renames.deferring import deferred
from codemods.passes.upgrades.renames.imports import ImportEdits, is_private
from codemods.passes.upgrades.renames.reads import respelt
from codemods.passes.upgrades.renames.rows import Row, Table, shown
from codemods.passes.upgrades.renames.sites import (
    SUPPLIED_BY_OTHERS,
    Site,
    files_to_read,
    reads_through,
    sites_in,
)
from codemods.queries import Program, SourceFile, contains, parent, statement_of


def pass_for(name: str, manual: str | None, table: Table, errors: tuple[str, ...] = ()) -> Pass:
    """The table's pass. The rows join the manual's Cause, and Python's messages about them the `errors`."""
    listing = textwrap.indent(textwrap.fill(" ".join(_listing(table)), 105, break_long_words=False), "    ")
    return Pass(
        name,
        partial(files_to_read, table=table),
        partial(_inspect, name, table),
        errors=(*errors, *_errors(table)),
        doc=(manual or "").replace("\n\nExample\n", f"\n{listing}\n\nExample\n"),
    )


def _inspect(name: str, table: Table, program: Program, file: SourceFile) -> Iterator[Finding]:
    """One finding for all that a release breaks in the file, and one for each reason to have no fix."""
    sites = sites_in(program, table, file)
    groups: dict[object, list[Site]] = defaultdict(list)
    for site in sites:
        if not site.row.new and _goes_with_its_reads(program, site, sites):
            continue
        if not site.row.new and (operations := deferred(program, site.node)):
            yield _stops_import(name, table, site, operations)
        else:
            key = table.change(site.row), site.row.advice, _refusal(program, site, sites)
            groups[key, _is_marked(file, site) and site.node].append(site)
    for group in groups.values():
        first, change = group[0], table.change(group[0].row)
        message = f"{_joined([f'`{old}`' for old in _olds(group)])} gone from {change}."
        finding = change.finding(program, name, first.node, message, partial(_fix, program, group, sites))
        others = (Finding(name, Location.of(site.node), message) for site in group[1:] if finding.fix)
        yield replace(finding, related=tuple(others))


def _is_marked(file: SourceFile, site: Site) -> bool:
    """Whether a comment may suppress the site. It then stands alone, or it would hide the others too."""
    statement = statement_of(site.node)
    lines = range(statement.lineno, (statement.end_lineno or 0) + 1)
    return b"codemod:" in file.data and any("codemod:" in file.comments.get(line, "") for line in lines)


def _stops_import(name: str, table: Table, site: Site, operations: list[Operation]) -> Finding:
    message = f"`{shown(site.row.old)}` is gone from {table.change(site.row)}, so importing this file fails."
    note = f"The code that uses it still fails; {site.row.advice or 'nothing takes its place'}."
    fix = Fix("Import it only where it is used", operations, Grade.REVIEW, [note])
    return Finding.planned(name, site.node, message, lambda: fix)


def _olds(group: Sequence[Site]) -> list[str]:
    return list(dict.fromkeys(shown(site.row.old) for site in group))


def _joined(names: Sequence[str]) -> str:
    return f"{', '.join(names[:-1])} and {names[-1]} are" if names[1:] else f"{names[0]} is"


def _goes_with_its_reads(program: Program, site: Site, sites: Sequence[Site]) -> bool:
    """Whether this imports a module that is read only for members which these sites rename."""
    if not isinstance(site.node, ast.alias) or not (reads := reads_through(site.node)):
        return False
    renamed = [other.node for other in sites if other.row.new]
    is_covered = all(any(contains(node, read) for node in renamed) for read in reads)
    return is_covered and is_private(program, site.node)


def _is_unused(program: Program, alias: ast.alias, name: str) -> bool:
    return not name.startswith(SUPPLIED_BY_OTHERS) and not reads_through(alias) and is_private(program, alias)


def _refusal(program: Program, site: Site, sites: Sequence[Site]) -> str | None:
    try:
        _fix(program, [site], sites)
    except CannotFix as refusal:
        return str(refusal)
    return None


def _fix(program: Program, group: Sequence[Site], sites: Sequence[Site]) -> Fix:
    imports = ImportEdits(program)
    operations: list[Operation] = []
    plain = [site for site in sites if isinstance(parent(site.node), ast.Import) and "." in site.name]
    imported = [site.row.new or "" for site in plain if not getattr(site.node, "asname", None)]
    for site in group:
        node, row = site.node, site.row
        if isinstance(node, ast.alias) and row.new:
            imports.rename(node, site)
        elif isinstance(node, ast.alias) and _is_unused(program, node, site.name):
            imports.drop(node)
        elif isinstance(node, ast.alias) or not row.new:
            raise CannotFix(row.advice or "nothing takes its place")
        else:
            operations += respelt(program, node, row, imported)
    for site in sites:
        if (
            isinstance(site.node, ast.alias)
            and not site.row.new
            and _goes_with_its_reads(program, site, group)
        ):
            imports.drop(site.node)
    row = group[0].row
    news = dict.fromkeys(f"`{s.row.form.format(shown(s.row.new))}`" for s in group if s.row.new)
    fix = Fix(
        f"Use {', '.join(news)}" if news else "Drop the unused import", [*operations, *imports.operations()]
    )
    return replace(fix, grade=Grade.REVIEW, notes=[row.advice]) if news and row.advice else fix


def _listing(table: Table) -> Iterator[str]:
    """A sentence for each release, which lists its rows."""
    by_release: dict[str, list[Row]] = defaultdict(list)
    for row in table.rows.values():
        by_release[row.release].append(row)
    for release in sorted(by_release, key=lambda release: list(map(int, release.split(".")))):
        entries, previous = [], ""
        for row in by_release[release]:
            module, _, word = row.old.rpartition(".")
            entry = f"`{word if module == previous else shown(row.old)}`"
            if row.new:
                entry += f" (now `{row.form.format(shown(row.new).removeprefix(f'{module}.'))}`)"
            entries.append(entry)
            previous = module
        yield f"Gone from {release}: {', '.join(entries)}."


def _errors(table: Table) -> Iterator[str]:
    members: dict[str, list[str]] = defaultdict(list)
    for old in table.rows:
        module, _, word = old.rpartition(".")
        members[module].append(word)
    for module, words in members.items():
        holder, any_word = re.escape(module), f"(?:{'|'.join(words)})"
        if module == "builtins":
            yield f"name '{any_word}' is not defined"
            continue
        yield f"No module named '{holder}{re.escape('.') * bool(module)}{any_word}'"
        if module:
            yield f"module '{holder}' has no attribute '{any_word}'"
            yield f"cannot import name '{any_word}' from '{holder}'"
