"""Finds the checks of a library's version that decide a test, or whether a function is used, from afar.

The search goes through callers, options and records, so it knows a check by what it reads. A variable of the
project that is merely named `version` is none.
"""

import ast
import os
import re
import sys
from collections.abc import Iterator
from functools import partial
from itertools import chain, pairwise, takewhile
from operator import is_not
from pathlib import Path
from typing import NamedTuple

from codemods.analysis.local.conditions import known_at
from codemods.analysis.local.scopes import scope_of
from codemods.analysis.local.syntax import Function, Sequence, contains, executed, flattened, last_name
from codemods.analysis.memory import remembered
from codemods.analysis.program import Program
from codemods.analysis.project.modules import External, ProjectModule, stem_of
from codemods.analysis.project.records import Origin, Part
from codemods.analysis.project.references import reads_named
from codemods.analysis.values.fields import key_read_by, values_stored_under
from codemods.analysis.values.trails import bounded
from codemods.source.file import ancestors, file_of, parent
from codemods.targets.releases import library_named

ASKS_FOR_VERSION = re.compile(
    r"(?i)(?<!con)(?<!in)version(?!_\d)|signature|argspec|fields|co_varnames|torch\w*\d_\d|^PY[23]\d*$"
)
PIECES = ("major", "minor", "micro", "release", "public", "parameters", "args", "__code__")
"""The attributes of a parsed version, and of a signature."""
_SURE_NAMES = ("__version__", "version_info", "co_varnames", "get_distribution")
_MISSING = frozenset({"AttributeError", "TypeError"})
"""What the use of a member raises in a release that lacks it, or one of its parameters."""
_PACKAGES = {"PIL": "pillow", "sklearn": "scikit-learn"}
_LITERALS = ast.Constant | ast.Dict | ast.Set | Sequence
_KEEP_MEANING = ("bool", "int", "float", "str", "tuple", "len", "isinstance", "split", "startswith", "lower")
_GIVE_DATA = ("torch.", "numpy.", "os.", "pathlib.")
_ASKS_FOR_PACKAGE = re.compile(r"(?:is_[a-z]+_available\(\)(?: and | or )?)+")
_CHECKING_WORDS = re.compile(rb"ersion|ERSION|signature\(|argspec|attr\((?!self)|ImportError")


class _Step(NamedTuple):
    value: Origin
    is_flag: bool = True
    """The test is about this very value. Else it only goes into a computation, as most of a program may."""


def tests_around(node: ast.AST) -> list[ast.expr]:
    """The tests of the branches that hold the node, and the operands that may cut it short."""
    tests: list[ast.expr] = []
    for inner, above in pairwise((node, *ancestors(node))):
        if isinstance(above, ast.If | ast.IfExp) and inner is not above.test:
            tests.append(above.test)
        elif isinstance(above, ast.BoolOp):
            tests += takewhile(partial(is_not, inner), above.values)
        elif isinstance(above, ast.match_case) and isinstance(statement := parent(above), ast.Match):
            tests += filter(None, (statement.subject, above.guard))
        elif isinstance(above, ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp):
            tests += (test for loop in above.generators if inner not in above.generators for test in loop.ifs)
    return tests


def checks_deciding(program: Program, node: ast.AST) -> list[str]:
    """The code of the version checks that may keep the node from running, here or wherever it is used."""
    return _checks_on_code(program, node) or _checks_on_every_import(program, file_of(node).path)


def _checks_on_code(program: Program, node: ast.AST) -> list[str]:
    # An exit that raises turns the other releases away, and leaves no code to them.
    # So does any exit ahead of a module's imports, or it would seem to guard the whole project.
    is_import = isinstance(node, ast.alias) and isinstance(scope_of(node), ast.Module)
    exits = (known.test for known in known_at(node) if not is_import and not _raises_if(known.test))
    found = [check for test in (*tests_around(node), *exits) for check in _checks_behind(program, test)]
    found += _attempts_before(program, node)
    for above in ancestors(node):
        if not found and isinstance(above, Function | ast.ClassDef):
            found += program.memory.recall_circular(_checks_on_every_use, program, (above,))
    return found


def _raises_if(test: ast.expr) -> bool:
    statement = next(above for above in ancestors(test) if isinstance(above, ast.If))
    return isinstance(statement.body[-1], ast.Raise)


def _checks_on_every_use(program: Program, definition: Function | ast.ClassDef) -> tuple[str, ...]:
    found: list[str] = []
    for use in chain(reads_named(file_of(definition), definition.name), _uses_elsewhere(program, definition)):
        if not contains(definition, use) and program.values.external_name(use) is None:
            if not (checks := checks_deciding(program, use)):
                return ()
            found += checks
    return tuple(dict.fromkeys(found))


@remembered
def _checks_on_every_import(program: Program, start: Path) -> list[str]:
    """Empty as soon as one chain of imports leads to the file from a script with no check on the way."""
    found, seen = list[str](), {start}

    def is_guarded(path: Path) -> bool:
        has_importer = False
        for alias in _imports_of(program, path):
            has_importer, importer = True, file_of(alias).path
            if not _needs_a_package(alias) and (checks := _checks_on_code(program, alias)):
                found.extend(checks)
            elif importer not in seen:
                seen.add(importer)
                if not is_guarded(importer):
                    return False
        return has_importer

    return list(dict.fromkeys(found)) if is_guarded(start) else []


def _needs_a_package(alias: ast.alias) -> bool:
    """Whether the import is under tests like `is_torch_available()` only, which choose no release."""
    tests = list(map(ast.unparse, tests_around(alias)))
    return bool(tests) and all(_ASKS_FOR_PACKAGE.fullmatch(test) for test in tests)


def _imports_of(program: Program, path: Path) -> Iterator[ast.alias]:
    """The imports of the module from outside it. The top of a project comes first, as it ends a search."""
    modules, stem = program.modules, stem_of(path)
    outside = (other for other in program.snapshot.naming(stem.name) if not other.is_relative_to(stem))
    naming = sorted(outside, key=lambda other: len(stem_of(other).parts))
    for other in (p for p in naming if os.fsencode(stem.name) in modules.imported_words_of(p)):
        for alias in file.nodes(ast.alias) if (file := program.snapshot.file(other)) else ():
            module, member = modules.imported(alias)
            module = module if member else modules.resolve(other, alias.name, 0)
            is_inside = isinstance(module, ProjectModule) and (module.stem / (member or "")).is_relative_to(
                stem
            )
            if is_inside or module in modules.spellings(stem):
                yield alias


def _uses_elsewhere(program: Program, definition: Function | ast.ClassDef) -> Iterator[ast.expr]:
    """The references in other files, unless it is a method that much of the project has, like `forward`."""
    name = definition.name
    if isinstance(scope_of(definition), ast.Module) or not (
        name.startswith("__") or program.budget.is_too_much_to_screen(program.snapshot.naming(name))
    ):
        yield from program.calls.references(definition).found


@remembered
def _checks_behind(program: Program, test: ast.expr) -> list[str]:
    found = []
    for value, is_flag in bounded(program, [_Step(test)], partial(_deciders, program, test), test):
        found += _checks_in(program, value)
        found += _attempts_before(program, value) if is_flag and isinstance(value, _LITERALS) else ()
    return found


def _checks_in(program: Program, part: Origin) -> list[str]:
    match part:
        case External(name=name) if ASKS_FOR_VERSION.search(name) or name.endswith(_SURE_NAMES):
            return [name]
        case ast.Attribute(attr=name) if name in _SURE_NAMES:
            return [ast.unparse(part)]
        case ast.Call(func=ast.Name(id="hasattr" | "getattr" as name), args=[owner, _, *default]):
            library = program.values.external_name(owner) if default or name == "hasattr" else None
            return [f"{library} {ast.unparse(part)}"] if library and _has_releases(library) else []
        case ast.Call(func=callee, args=[ast.Constant(value=str(library)), *_]):
            checks = _checks_in(program, External(program.values.external_name(callee) or ""))
            return [f"{check} {library}" for check in checks]
    return []


def _has_releases(name: str) -> bool:
    """Whether the dotted name is from a library whose changes are known, or from Python's own."""
    package = name.partition(".")[0]
    return package in sys.stdlib_module_names or library_named(_PACKAGES.get(package, package)) is not None


def _attempts_before(program: Program, node: ast.AST) -> list[str]:
    """The members of libraries that a `try` has found missing, if the node is in its handler."""
    found = []
    for handler in (above for above in ancestors(node) if isinstance(above, ast.ExceptHandler)):
        tried = [inner for statement in getattr(parent(handler), "body", ()) for inner in executed(statement)]
        expects = handler.type and not _MISSING.isdisjoint(map(last_name, flattened(handler.type)))
        for member in (
            n for n in tried if isinstance(n, ast.alias) or (expects and type(n) is ast.Attribute)
        ):
            name = program.values.external_name(member) or ""
            found += [name] if "." in name and _has_releases(name) else []
    return found


def _deciders(program: Program, test: ast.expr, step: _Step) -> Iterator[_Step]:
    """What the value is copied or computed from, and for a flag also what sets or chooses it."""
    value, is_flag = step
    key = None
    if isinstance(value, Part):
        key = value.key
        if not isinstance(key, str) or key in PIECES:
            yield _Step(value.whole, is_flag)
    elif isinstance(value, ast.expr | ast.comprehension):
        key = None if program.values.external_name(value) else key_read_by(value)
        origins = program.values.origins(value)
        yield from (_Step(origin, is_flag) for origin in origins)
        yield from _operands(program, value, is_flag=is_flag) if value in origins else ()
        if is_flag and origins[1:] and (literals := [o for o in origins if isinstance(o, _LITERALS)]):
            stores = (node for node, _ in program.values.sources(value, ()) if isinstance(node, ast.expr))
            yield from (_Step(choice) for node in (*literals, *stores) for choice in tests_around(node))
    if is_flag and isinstance(key, str):
        for stored in values_stored_under(program, key, test, _CHECKING_WORDS):
            yield from map(_Step, (stored, *(tests_around(stored) if isinstance(stored, _LITERALS) else ())))


def _operands(program: Program, node: ast.AST, *, is_flag: bool) -> Iterator[_Step]:
    """The inputs of a computation. A tensor, a file or a new object is data, unless it is compared."""
    above = parent(node)
    if isinstance(node, ast.Call):
        name, is_compared = program.callee_name(node), isinstance(above, ast.Compare)
        if is_compared or not (program.classes.made_by(node) or name.startswith(_GIVE_DATA)):
            is_flag &= is_compared or last_name(node) in _KEEP_MEANING
            callee = node.func.value if isinstance(node.func, ast.Attribute) and not name else node.func
            yield from (_Step(given, is_flag) for given in (callee, *node.args))
    elif isinstance(above, ast.AugAssign) and above.target is node:
        yield _Step(above.value, is_flag)
    elif not isinstance(node, ast.Name | ast.Attribute | ast.Lambda) and not _is_a_title(node):
        is_flag &= isinstance(node, ast.Compare | ast.UnaryOp)
        inner = (n for n in ast.iter_child_nodes(node) if isinstance(n, ast.expr | ast.comprehension))
        yield from (_Step(operand, is_flag) for operand in inner)


def _is_a_title(node: ast.AST) -> bool:
    """Whether it is an f-string with words of its own, such as a file's name."""
    pieces = node.values if isinstance(node, ast.JoinedStr) else ()
    return any(
        isinstance(piece, ast.Constant) and re.search("[a-z]{2}", str(piece.value)) for piece in pieces
    )
