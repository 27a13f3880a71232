"""What takes the place of a class or function of apex's, and how its arguments carry over."""

import ast
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field

from codemods.findings import CannotFix, place
from codemods.operations import EditArguments, Operation, Surround
from codemods.passes.apex.suffixes import code_with_edits
from codemods.queries import (
    Program,
    argument,
    call_of,
    code_of,
    file_of,
    has_unpacking,
    is_pure,
    keywords_of,
    parent,
)


@dataclass(frozen=True)
class Equivalent:
    """A class or function of torch's, and how the arguments of apex's carry over to it."""

    name: str
    parameters: str
    """apex's, in order and separated by spaces."""
    shared: int
    """How many of them torch takes in the same positions."""
    kept: Sequence[str] = ()
    """Those of the rest that torch takes by keyword."""
    dropped: Collection[str] = ()
    """Those that only tune speed."""
    neutral: Mapping[str, object] = field(default_factory=dict)
    """Those that can go if they have this value; any other has no equivalent."""
    defaults: Mapping[str, str] = field(default_factory=dict)
    """What to pass, unless it is given, for torch to behave as apex did."""
    precautions: Mapping[str, str] = field(default_factory=dict)
    """Like `defaults`, but also passed where the call makes torch's class in some runs already."""
    notes: Sequence[str] = ()
    converters: Mapping[str, Callable[[Program, ast.expr], list[Surround]]] = field(default_factory=dict)
    """The edits to the values of those of `kept` that torch is stricter about."""
    edits: Sequence[Operation] = ()
    """What else this one use needs."""
    members: Sequence[str] = ()
    """The attributes that only apex's has, besides those that hold its parameters."""
    definition: str = ""
    """Where torch has no equivalent: the code to write into the file."""


EquivalentOf = Callable[[Program, str, ast.AST], Equivalent | None]
"""The equivalent for the last part of a name in apex, at one place where it is called or only named."""


def adapt_arguments(program: Program, call: ast.Call, equivalent: Equivalent) -> list[Operation]:
    """The edits to the call's arguments. Raises CannotFix for one that torch has no equivalent of."""
    positional = equivalent.parameters.split()
    given: dict[str, ast.expr | ast.keyword] = dict(zip(positional, call.args, strict=False))
    unpacked = _unpacked_keywords(program, call, equivalent) if has_unpacking(call) else ()
    given |= {keyword.arg: keyword for keyword in call.keywords if keyword.arg}
    add: list[str] = []
    drop: list[ast.AST] = []
    edits: list[Operation] = []
    for name, node in given.items():
        value = node.value if isinstance(node, ast.keyword) else node
        constant = program.values.constant(value)
        conversions = equivalent.converters[name](program, value) if name in equivalent.converters else []
        if name in positional[: equivalent.shared] or (name in equivalent.kept and node is not value):
            edits += conversions
            continue
        if name in equivalent.kept:
            add.append(f"{name}={code_with_edits(value, conversions)}")
        elif not is_pure(value):
            raise CannotFix(f"`{name}` has to go, but computing it may have effects; name its value first")
        elif name not in equivalent.dropped and not (
            constant and equivalent.neutral.get(name, ...) == constant.value
        ):
            raise CannotFix(f"`{name}={code_of(value)}` has no equivalent in `{equivalent.name}`")
        drop.append(node)
    wanted = {**equivalent.defaults, **equivalent.precautions}
    add += [f"{name}={value}" for name, value in wanted.items() if name not in {*given, *unpacked}]
    return [*edits, EditArguments(call, tuple(add), tuple(drop))] if add or drop else edits


def _unpacked_keywords(program: Program, call: ast.Call, equivalent: Equivalent) -> set[str]:
    """The keywords that `**` passes. Raises CannotFix unless what is unpacked suits torch as it is."""
    if not equivalent.defaults:
        check_suits_unseen_calls(program, call, equivalent)
        return set()
    options = keywords_of(program, call)
    entries = [entry for entry in options.entries if parent(entry.key) is not call]
    taken = {*equivalent.parameters.split()[: equivalent.shared], *equivalent.kept}
    converters = equivalent.converters
    are_taken = all(
        e.name in taken and not (e.name in converters and converters[e.name](program, e.value))
        for e in entries
    )
    # One that is added later may be missing in some runs.
    are_sure = all(
        [parent(entry.key)] == options.dicts for entry in entries if entry.name in equivalent.defaults
    )
    if not (options.is_complete and are_taken and are_sure) or ast.Starred in map(type, call.args):
        raise out_of_sight(equivalent)
    return {entry.name for entry in entries}


def check_suits_unseen_calls(program: Program, at: ast.AST, equivalent: Equivalent) -> None:
    """Raises CannotFix unless torch needs nothing added, and nothing here names what only apex's has."""
    if equivalent.defaults or equivalent.converters:
        raise out_of_sight(equivalent)
    own = {*equivalent.parameters.split()[equivalent.shared :], *equivalent.neutral, *equivalent.members}
    for name in sorted(own - {*equivalent.kept}):
        paths = program.index.in_same_program(program.snapshot.naming(name), file_of(at).path)
        for file in filter(None, map(program.snapshot.file, paths)):
            keywords = (node for node in file.nodes(ast.keyword) if node.arg == name)
            texts = (node for node in file.nodes(ast.Constant) if node.value == name)
            for node in (*keywords, *texts, *file.attributes.get(name, ())):
                raise CannotFix(
                    f"`{name}` at {place(node)} may be meant for it, and `{equivalent.name}` has none"
                )


def out_of_sight(equivalent: Equivalent) -> CannotFix:
    listed = ", ".join(f"`{name}={value}`" for name, value in equivalent.defaults.items())
    defaults = f" with {listed}" if listed else ""
    return CannotFix(f"its arguments are out of sight; use `{equivalent.name}`{defaults}")


def given_constant(program: Program, callee: ast.AST, index: int, keyword: str) -> object:
    """The value of an argument of the call: None if it is absent, and `...` if it is not known."""
    call = call_of(callee)
    given = argument(call, index, keyword) if call else None
    return given and getattr(program.values.constant(given), "value", ...)
