"""Escape analysis: where the instances of a class get out of sight, and what may then be done to them."""

from __future__ import annotations

import ast
from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING, NamedTuple

from codemods.analysis.answers import Cause, Gap
from codemods.analysis.budget import Limit
from codemods.analysis.flow import flow_from
from codemods.analysis.memory import remembered, remembered_or
from codemods.analysis.modules import External
from codemods.analysis.scopes import class_of_method, class_of_self, parameters
from codemods.analysis.syntax import (
    Function,
    arguments,
    attribute_on,
    call_of,
    call_taking,
    decorator_names,
    dotted,
    is_load,
    is_only_looked_at,
    last_name,
)
from codemods.analysis.unseen.handed_on import calls_through_values
from codemods.analysis.unseen.keys import is_any_word, may_spell, uses_nearby
from codemods.analysis.unseen.loading import fetches_by_name
from codemods.analysis.unseen.lookups import Lookup, in_table
from codemods.analysis.unseen.objects import (
    is_catalogued,
    is_revived_from_disk,
    is_unresolved,
    may_be_untraced_heir,
    may_hold_any_instance,
)
from codemods.source.file import SourceFile, file_of, parent

if TYPE_CHECKING:
    from codemods.analysis.program import Program

_KEEP_NOTHING = frozenset({"super", "len", "id", "callable", "delattr", "__init__"})
_LIST_ATTRIBUTES = frozenset({"vars", "dir", "getmembers", "asdict", "astuple"})


class Escapes(NamedTuple):
    is_lost: bool
    """An object of unknown class may be one of the instances."""
    exposures: tuple[ast.AST, ...] = ()
    """Where one is handed to unknown code, which may use any of its members."""
    lookups: tuple[Lookup, ...] = ()
    """Where its members are fetched by a key, or listed."""
    settings: tuple[ast.Call, ...] = ()
    """The calls of `setattr` on one."""
    uses: frozenset[ast.expr] = frozenset()
    """Where their trails lead. Origins may not show it, if a caller on the way is indirect."""


@remembered_or(lambda _cls: Escapes(is_lost=True))
def escapes_of(program: Program, cls: ast.ClassDef) -> Escapes:
    classes = program.classes
    is_remote = program.index.is_remote(file_of(cls)) or classes.has_unseen_heirs(cls)
    if is_remote or program.budget.exceeds(Limit.FAMILY, len(classes.family(cls)), cls):
        return Escapes(is_lost=True, exposures=(cls,))
    starts, is_lost = _instances(program, cls)
    exposures: list[ast.AST] = []
    lookups: list[Lookup] = []
    settings: list[ast.Call] = []
    flows = [flow_from(program, start) for start in starts]
    for flow in flows:
        is_lost |= bool(flow.gaps)
        exposures += (gap.at for gap in flow.gaps if gap.cause is Cause.HOLDER_ESCAPES)
        exposures += (node for node in flow.escapes if _is_given_to_unknown_code(program, node))
        for use in flow.found:
            call = call_taking(use)
            if found := _lookups_on(use):
                lookups += found
            elif call and dotted(call.func) == "setattr" and call.args[:1] == [use]:
                settings.append(call)
            elif call and not is_only_looked_at(use) and last_name(call) not in _KEEP_NOTHING:
                is_lost = True
                exposures += [use] if _is_given_to_unknown_code(program, use) else []
    uses = frozenset(use for flow in flows for use in flow.found)
    return Escapes(
        is_lost, tuple(dict.fromkeys(exposures)), tuple(dict.fromkeys(lookups)), tuple(settings), uses
    )


def _instances(program: Program, cls: ast.ClassDef) -> tuple[list[ast.AST], bool]:
    """Where their trails start, and whether others may be made out of sight."""
    classes, kinds = program.classes, [cls, *program.classes.descendants(cls)]
    indirect = [calls_through_values(program, kind) for kind in kinds]
    made = [call for kind in kinds for call in program.calls.constructions(kind)]
    made += (call for answer in indirect for call in answer.found)
    methods = (m for known in classes.family(cls) for m in known.body if isinstance(m, Function))
    selves = [
        parameters(m)[0] for m in methods if class_of_method(m) and "classmethod" not in decorator_names(m)
    ]
    is_lost = (
        not made
        or any(answer.gaps for answer in indirect)
        or any(fetches_by_name(program, file_of(kind), kind.name) for kind in kinds)
    )
    return [*made, *selves], is_lost


def _lookups_on(use: ast.expr) -> list[Lookup]:
    call, attribute = call_taking(use), attribute_on(use)
    if call and dotted(call.func) == "getattr" and len(call.args) > 1 and call.args[0] is use:
        return [Lookup(call, call.args[1])]
    if call and last_name(call) in _LIST_ATTRIBUTES:
        table: ast.expr = call
    elif attribute and attribute.attr == "__dict__" and is_load(attribute):
        table = attribute
    else:
        return []
    is_written = last_name(attribute_on(table)) == "update" or isinstance(parent(table), ast.Subscript)
    return in_table(table) or ([] if is_written else [Lookup(table)])


def _is_given_to_unknown_code(program: Program, node: ast.AST) -> bool:
    """Also through a catalogued call, as in `partial(hook, node)`."""
    call = call_taking(node)
    if call is None or program.calls.is_seen_into(call):
        return False
    others = (
        origin for given in arguments(call) if dotted(given) for origin in program.values.objects(given)
    )
    return is_unresolved(program, call) or any(
        isinstance(origin, External) and not is_catalogued(program, origin.name) for origin in others
    )


def may_be_lost_instance(program: Program, node: ast.expr, classes: Collection[ast.ClassDef]) -> bool:
    """Whether an instance of one of the classes may come here by a route that cannot be followed."""
    if not may_hold_any_instance(program, node):
        return False
    is_revived = any(is_revived_from_disk(program, origin) for origin in program.values.objects(node))
    escapes = (escapes_of(program, cls) for cls in classes)
    return is_revived or not classes or any(known.is_lost or node in known.uses for known in escapes)


def lookups_of_member(program: Program, cls: ast.ClassDef, name: str) -> list[Lookup]:
    """The lookups by a key that may fetch it from an instance."""
    escapes = escapes_of(program, cls)
    lookups = list(escapes.lookups)
    if escapes.is_lost:
        for file in program.index.read_beside(program.snapshot.mentioning("getattr("), cls).found:
            lookups += _lookups_on_unknown_objects(program, file)
    return [lookup for lookup in lookups if may_spell(program, lookup.key, name)]


@remembered
def _lookups_on_unknown_objects(program: Program, file: SourceFile) -> list[Lookup]:
    """One with any key counts only if its result is run; the others read options."""
    calls = (call for call in map(call_of, file.names.get("getattr", ())) if call and len(call.args) > 1)
    return [
        Lookup(call, call.args[1])
        for call in calls
        if not isinstance(call.args[1], ast.Constant)
        and may_hold_any_instance(program, call.args[0])
        and (
            not is_any_word(program, call.args[1])
            or any(call_of(use) or call_of(attribute_on(use)) for use in uses_nearby(call))
        )
    ]


@remembered
def unseen_reads(program: Program, name: str, owners: tuple[ast.ClassDef, ...]) -> list[Gap]:
    """Where the attribute of an instance may be read with no `instance.name` to show it."""
    exposures = (at for cls in owners for at in escapes_of(program, cls).exposures)
    lookups = (lookup for cls in owners for lookup in lookups_of_member(program, cls, name))
    return [
        *(Gap(Cause.LOOKUP_BY_NAME, lookup.result) for lookup in lookups if _may_take_data(lookup)),
        *(Gap(Cause.ESCAPE, read) for read in reads_by_untraced_kin(program, name, owners)),
        *(Gap(Cause.HOLDER_ESCAPES, at) for at in exposures),
    ]


def _may_take_data(lookup: Lookup) -> bool:
    """What is only ever called is a method."""
    return lookup.key is None or not all(map(call_of, uses_nearby(lookup.result)))


def reads_by_untraced_kin(program: Program, name: str, owners: Collection[ast.ClassDef]) -> list[ast.expr]:
    """Reads of `self.name` in classes that never set it, and that may be heirs or mixins of an owner."""
    paths = program.classes.readers_on_self(name)
    files = {file for owner in owners for file in program.index.read_beside(paths, owner).found}
    return [
        read
        for file in sorted({*files, *map(file_of, owners)}, key=lambda file: file.path)
        for cls, read in _inherited_reads(program, file, name)
        if may_be_untraced_heir(program, cls, owners) or _may_be_mixed_in(program, cls, name, owners)
    ]


@remembered
def _inherited_reads(program: Program, file: SourceFile, name: str) -> list[tuple[ast.ClassDef, ast.expr]]:
    reads = ((class_of_self(read.value), read) for read in file.attributes.get(name, ()) if is_load(read))
    return [(cls, read) for cls, read in reads if cls and not program.classes.stores(cls, name)]


def _may_be_mixed_in(
    program: Program, cls: ast.ClassDef, name: str, owners: Collection[ast.ClassDef]
) -> bool:
    """Whether the class needs the member from a partner, and the owner may be given one at run time."""
    classes = program.classes
    family = classes.family(cls)
    if any(
        known in owners or classes.stores(known, name) or classes.declared([known], name) for known in family
    ):
        return False
    return not classes.external_bases(cls) and any(_kinds_are_handed_on(program, owners))


def _kinds_are_handed_on(program: Program, owners: Collection[ast.ClassDef]) -> Iterator[bool]:
    for kind in (kind for owner in owners for kind in (owner, *program.classes.descendants(owner))):
        yield bool(
            calls_through_values(program, kind).gaps or fetches_by_name(program, file_of(kind), kind.name)
        )
