"""Loads the passes that other distributions declare as entry points."""

import contextlib
import inspect
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from importlib.metadata import Distribution, EntryPoint, distributions
from typing import Any

from packaging.utils import canonicalize_name

from codemods.analysis.program import Program
from codemods.api import Pass
from codemods.findings import Finding, Fix
from codemods.operations import Operation
from codemods.source.file import file_of

_NAME = re.compile(r"\w[\w.-]*")


class _Unusable(Exception):
    pass


def load_plugins(group: str, taken: Iterable[str]) -> tuple[list[Pass], list[tuple[str, str]]]:
    """The passes, by distribution and entry name; and the name of each unusable entry, with a message."""
    owners = dict.fromkeys(taken, "torch-codemods")
    passes, failures = [], []
    for owner, distribution in _declaring(group):
        try:
            entries = distribution.entry_points.select(group=group)
        except (TypeError, ValueError):
            failures.append(("", f"the entry points of {owner} are malformed; install it again"))
            continue
        for entry in sorted(entries, key=lambda entry: entry.name):
            try:
                rule = _load(entry, owners)
            except _Unusable as error:
                failures.append((entry.name, f"the plug-in pass `{entry.name}` of {owner} {error}"))
            else:
                owners[rule.name] = owner
                passes.append(rule)
    return passes, failures


def _declaring(group: str) -> list[tuple[str, Distribution]]:
    """The distributions whose entry points mention the group, with their names.

    Parsing only these keeps an unrelated distribution's damaged file from stopping the run.
    """
    found: dict[str, tuple[str, Distribution]] = {}
    for distribution in distributions():
        with contextlib.suppress(OSError, UnicodeError):
            if group in (distribution.read_text("entry_points.txt") or ""):
                name = distribution.name or "an unnamed distribution"
                found.setdefault(canonicalize_name(name), (name, distribution))  # the first copy counts
    return [found[name] for name in sorted(found)]


def _load(entry: EntryPoint, owners: Mapping[str, str]) -> Pass:
    try:
        with contextlib.redirect_stdout(sys.stderr):
            rule = entry.load()
    except (Exception, SystemExit) as error:
        raise _Unusable(f"failed to load from {entry.value}: {type(error).__name__}: {error}") from None
    if not isinstance(rule, Pass):
        raise _Unusable(f"is not a Pass: {entry.value} is of type {type(rule).__name__}")
    if not isinstance(rule.name, str) or not _NAME.fullmatch(rule.name):
        raise _Unusable(f"is named {rule.name!r}; use letters, digits and hyphens")
    if rule.name in owners:
        raise _Unusable(f"takes the name `{rule.name}`, which {owners[rule.name]} already has")
    try:
        errors = (rule.errors,) if isinstance(rule.errors, str) else tuple(rule.errors)
        for pattern in errors:
            re.compile(pattern)
    except (re.error, TypeError) as error:
        raise _Unusable(f"has `errors` that are not regular expressions: {error}") from None
    doc = rule.doc or getattr(sys.modules.get(entry.module), "__doc__", None) or ""
    return _guarded(replace(rule, errors=errors, doc=inspect.cleandoc(str(doc))))


def _guarded(rule: Pass) -> Pass:
    """The pass with its findings validated, and its prints sent to standard error."""

    def subjects(program: Program) -> list[Any]:
        with contextlib.redirect_stdout(sys.stderr):
            return list(rule.subjects(program))

    def findings(program: Program, subject: Any) -> Iterator[Finding]:
        with contextlib.redirect_stdout(sys.stderr):
            found = list(rule.inspect(program, subject))
        return (_checked(finding, rule.name) for finding in found)

    return replace(rule, subjects=subjects, inspect=findings)


def _checked(finding: object, name: str) -> Finding:
    if not isinstance(finding, Finding):
        raise TypeError(f"`inspect` must yield findings, not {type(finding).__name__}")
    if finding.pass_name != name:
        raise ValueError(f"its finding is named {finding.pass_name!r}, not {name!r}")
    if finding.fix is None and finding.reason:
        return finding
    if not isinstance(finding.fix, Fix) or not finding.fix.operations:
        raise TypeError("a plan must return a Fix with operations, or raise CannotFix with a reason")
    operations = list(finding.fix.operations)
    for operation in operations:
        if not isinstance(operation, Operation):
            raise TypeError(f"a Fix must hold operations, not {type(operation).__name__}")
        try:
            hash(operation)
            file_of(operation.node)
        except (TypeError, KeyError):
            kind = type(operation).__name__
            raise TypeError(f"{kind} takes nodes of the program, and tuples rather than lists") from None
    return replace(finding, fix=replace(finding.fix, operations=operations))
