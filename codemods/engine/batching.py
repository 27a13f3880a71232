"""Which fixes of one pass can be made at once, although each was planned without the others."""

import ast
import keyword
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from codemods.analysis.local.syntax import Function
from codemods.findings import Finding
from codemods.operations import Insert, NeedImport, Operation
from codemods.source.file import ancestors, file_of

_VARIABLE = re.compile(r"(?<![\w.])[^\W\d]\w*")

_Footprint = dict[tuple[ast.AST, ast.AST | str | None], set[Operation]]
"""A fix's operations, by their top-level scope and what they claim in it. None stands for all of it."""


def operations_of(finding: Finding) -> Sequence[Operation]:
    return finding.fix.operations if finding.fix else ()


def paths_of(finding: Finding) -> frozenset[Path]:
    """The files that the finding's fix edits."""
    return frozenset(file_of(operation.node).path for operation in operations_of(finding))


def batches(findings: Iterable[Finding]) -> list[list[Finding]]:
    """Groups of fixes that can be made at once: two that touch one function or class do the same to it.

    Fixes that only add statements may differ, if they add them to other blocks and about other variables.
    """
    findings = list(findings)
    rewritten = {
        _top_level_scope(operation.node)
        for finding in findings
        for operation in operations_of(finding)
        if not isinstance(operation, Insert | NeedImport)
    }
    found: list[tuple[list[Finding], _Footprint]] = []
    for finding in findings:
        footprint: _Footprint = {}
        for operation in operations_of(finding):
            if not isinstance(operation, NeedImport):
                scope = _top_level_scope(operation.node)
                for claim in (
                    _claims(operation, scope)
                    if isinstance(operation, Insert) and scope not in rewritten
                    else [None]
                ):
                    footprint.setdefault((scope, claim), set()).add(operation)
        batch = next((batch for batch in found if _agree(batch[1], footprint)), None)
        if batch is None:
            found.append(batch := ([], {}))
        batch[0].append(finding)
        batch[1].update(footprint)
    return [members for members, _ in found]


def _claims(insertion: Insert, scope: ast.AST) -> Iterator[ast.AST | str]:
    """The scope's own statement that gets the code, and the variables in that code."""
    around = [insertion.node, *ancestors(insertion.node)]
    yield around[max(around.index(scope) - 1, 0)]
    yield from (word for word in _VARIABLE.findall(insertion.code) if not keyword.iskeyword(word))


def _agree(planned: _Footprint, added: _Footprint) -> bool:
    return all(planned.get(claim, operations) == operations for claim, operations in added.items())


def _top_level_scope(node: ast.AST) -> ast.AST:
    scopes = [above for above in (node, *ancestors(node)) if isinstance(above, Function | ast.ClassDef)]
    return scopes[-1] if scopes else file_of(node).tree
