"""Escape analysis: where the instances of a class reach unseen code, and what may then be done to them."""

import ast
from collections.abc import Collection, Iterator
from typing import NamedTuple

from codemods.analysis.answers import Cause, Gap
from codemods.analysis.budget import Limit
from codemods.analysis.local.computed_names import is_unknown_key, local_uses, may_spell
from codemods.analysis.local.scopes import binders, class_of_method, class_of_self, loads, parameters
from codemods.analysis.local.syntax import (
    Function,
    arguments,
    attribute_on,
    cached,
    call_of,
    call_taking,
    calls_named,
    decorator_names,
    dotted,
    is_load,
    is_only_looked_at,
    last_name,
)
from codemods.analysis.memory import budgeted, remembered
from codemods.analysis.program import Program
from codemods.analysis.project.modules import External
from codemods.analysis.unseen.function_values import calls_through_values
from codemods.analysis.unseen.loading import fetches_by_name
from codemods.analysis.unseen.lookups import Lookup, getattr_on, lookups_in_table
from codemods.analysis.unseen.unknown_code import (
    is_catalogued,
    is_unpickled,
    is_unresolved,
    may_be_untraced_subclass,
    may_hold_any_instance,
)
from codemods.analysis.values.uses import Flow, flow_from
from codemods.source.file import SourceFile, file_of, parent

_NON_RETAINING_CALLS = frozenset({"super", "len", "id", "callable", "delattr", "setattr", "__init__"})
_LIST_ATTRIBUTES = frozenset({"vars", "dir", "getmembers", "asdict", "astuple"})


class Escapes(NamedTuple):
    """How the members of a class's instances may be used without being named."""

    exposures: tuple[ast.AST, ...] = ()
    """Where an instance is handed to unknown code, which may use any of its members."""
    lookups: tuple[Lookup, ...] = ()
    """Where its members are fetched by a key, or listed."""


@budgeted(lambda cls: Escapes(exposures=(cls,)), meanwhile=lambda _cls: Escapes())
def escapes_of(program: Program, cls: ast.ClassDef) -> Escapes:
    """Where instances of the class reach unknown code, or have members fetched by a key."""
    if _is_too_large(program, cls):
        return Escapes(exposures=(cls,))
    exposures: list[ast.AST] = []
    lookups: list[Lookup] = []
    for flow in _flows(program, cls):
        exposures += (gap.at for gap in flow.gaps if gap.cause is Cause.HOLDER_ESCAPES)
        ends = (*flow.escapes, *filter(_is_passed_to_call, flow.found))
        exposures += (end for end in ends if _is_given_to_unknown_code(program, end))
        lookups += (lookup for use in flow.found for lookup in _lookups_on(use))
    return Escapes(tuple(dict.fromkeys(exposures)), tuple(dict.fromkeys(lookups)))


@budgeted(lambda _cls: None)
def _all_uses(program: Program, cls: ast.ClassDef) -> frozenset[ast.expr] | None:
    """The uses of all instances. None if any is lost, so that an object of unknown class may be one."""
    kinds = program.classes.with_descendants(cls)
    is_made = any(map(program.calls.constructions, kinds))
    if not is_made or _is_too_large(program, cls) or any(_class_escapes(program, kind) for kind in kinds):
        return None
    uses: set[ast.expr] = set()
    for flow in _flows(program, cls):
        if flow.gaps or any(map(_is_passed_to_call, flow.found)):
            return None
        uses.update(flow.found)
    return frozenset(uses)


def _is_too_large(program: Program, cls: ast.ClassDef) -> bool:
    classes = program.classes
    is_open = program.index.is_remote(file_of(cls).path) or classes.has_unseen_subclasses(cls)
    return is_open or program.budget.exceeds(Limit.FAMILY, len(classes.family(cls)), cls)


def _class_escapes(program: Program, cls: ast.ClassDef) -> bool:
    """Whether unseen code may get the class itself, to make instances or to derive from it."""
    return bool(calls_through_values(program, cls).gaps or fetches_by_name(program, file_of(cls), cls.name))


def _flows(program: Program, cls: ast.ClassDef) -> Iterator[Flow]:
    """The flows from each `self` that is used whole, and from each call that makes an instance."""
    classes = program.classes
    methods = (m for known in classes.family(cls) for m in known.body if isinstance(m, Function))
    starts: list[ast.AST] = [parameters(method)[0] for method in methods if _uses_self_whole(method)]
    for kind in classes.with_descendants(cls):
        starts += (*program.calls.constructions(kind), *calls_through_values(program, kind).found)
    for start in starts:
        if not program.budget.allows_unseen_query:
            yield Flow((), (Gap(Cause.HOLDER_ESCAPES, start),))
            return
        with program.budget.unseen_query():
            flow = flow_from(program, start)
        yield flow


@cached
def _uses_self_whole(method: Function) -> bool:
    if not class_of_method(method) or "classmethod" in decorator_names(method):
        return False
    reads = loads(parameters(method)[0].arg, method)
    return any(
        last_name(attribute_on(r)) in ("", "__dict__") and last_name(call_taking(r)) != "super" for r in reads
    )


def _is_passed_to_call(use: ast.expr) -> bool:
    call = call_taking(use)
    return call is not None and not (
        last_name(call) in _NON_RETAINING_CALLS or is_only_looked_at(use) or _lookups_on(use)
    )


def _lookups_on(use: ast.expr) -> list[Lookup]:
    if lookup := getattr_on(use):
        return [lookup]
    call, attribute = call_taking(use), attribute_on(use)
    if call and last_name(call) in _LIST_ATTRIBUTES:
        table: ast.expr = call
    elif attribute and attribute.attr == "__dict__" and is_load(attribute):
        table = attribute
    else:
        return []
    is_written = last_name(attribute_on(table)) == "update" or isinstance(parent(table), ast.Subscript)
    return lookups_in_table(table) or ([] if is_written else [Lookup(table)])


def _is_given_to_unknown_code(program: Program, node: ast.AST) -> bool:
    """Whether unknown code gets the node, also through a known call as in `partial(hook, node)`."""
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
    is_loaded = any(is_unpickled(program, origin) for origin in program.values.objects(node))
    # Origins may not show that a trail leads here, if a caller on the way is indirect.
    trails = (_all_uses(program, cls) for cls in classes)
    return is_loaded or not classes or any(uses is None or node in uses for uses in trails)


def may_be_instance(program: Program, node: ast.expr, cls: ast.ClassDef) -> bool:
    """Whether the node may hold the class, a subclass or an instance, also by an untraced route."""
    return program.classes.may_derive(node, cls) or may_be_lost_instance(program, node, [cls])


def computed_calls(program: Program, function: str, cls: ast.ClassDef) -> list[ast.Call]:
    """The calls of `getattr` or `setattr` with a computed key, in code that may run with the class."""
    return _computed_calls(program, file_of(cls), function)


@remembered
def _computed_calls(program: Program, home: SourceFile, function: str) -> list[ast.Call]:
    files = program.index.read_same_program(program.snapshot.mentioning(f"{function}("), home.tree).found
    calls = (call for file in files for call in calls_named(file, function))
    return [c for c in calls if len(c.args) > 1 and not isinstance(c.args[1], ast.Constant)]


def _lookups_on_lost_instances(
    program: Program, owners: Collection[ast.ClassDef], name: str
) -> Iterator[Lookup]:
    """The `getattr` calls that may fetch the attribute from an instance whose trail is lost.

    One with a wholly unknown key counts only if its result has a method called; the others read options.
    """
    for call in dict.fromkeys(call for cls in owners for call in computed_calls(program, "getattr", cls)):
        holder, key, *_ = call.args
        is_run = any(call_of(attribute_on(use)) for use in local_uses(call))
        if (is_run or not is_unknown_key(key)) and may_spell(key, name):
            if may_be_lost_instance(program, holder, owners):
                yield Lookup(call, key)


@remembered
def unseen_reads(program: Program, name: str, owners: tuple[ast.ClassDef, ...]) -> list[Gap]:
    """The gaps where the attribute may be read with no `instance.name` to show it."""
    exposures = (at for cls in owners for at in escapes_of(program, cls).exposures)
    lookups = [k for cls in owners for k in escapes_of(program, cls).lookups if may_spell(k.key, name)]
    lookups += _lookups_on_lost_instances(program, owners, name)
    return [
        *(Gap(Cause.LOOKUP_BY_NAME, lookup.result) for lookup in lookups if _may_read_data(lookup)),
        *(Gap(Cause.ESCAPE, read) for read in reads_in_untraced_subclasses(program, name, owners)),
        *(Gap(Cause.HOLDER_ESCAPES, at) for at in exposures),
    ]


def _may_read_data(lookup: Lookup) -> bool:
    """Whether the lookup may fetch a data attribute. What is only ever called is a method."""
    return lookup.key is None or not all(map(call_of, local_uses(lookup.result)))


def reads_in_untraced_subclasses(
    program: Program, name: str, owners: Collection[ast.ClassDef]
) -> list[ast.expr]:
    """The reads of `self.name` in classes that never set it and may extend or mix with an owner."""
    paths = program.classes.readers_on_self(name)
    files = {file for owner in owners for file in program.index.read_same_program(paths, owner).found}
    return [
        read
        for file in sorted({*files, *map(file_of, owners)}, key=lambda file: file.path)
        for cls, read in _inherited_reads(program, file, name)
        if may_be_untraced_subclass(program, cls, owners) or _may_be_mixed_in(program, cls, name, owners)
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
    if any(known in owners or classes.stores(known, name) or binders(name, known) for known in family):
        return False
    kinds = (kind for owner in owners for kind in classes.with_descendants(owner))
    return not classes.external_bases(cls) and any(_class_escapes(program, kind) for kind in kinds)
