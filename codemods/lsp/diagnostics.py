"""Findings and notices as diagnostics."""

from lsprotocol import types
from pygls.workspace import PositionCodec

from codemods.findings import Finding, Notice
from codemods.lsp.documents import BOM, Document


def diagnostic(subject: Finding | Notice, document: Document, codec: PositionCodec) -> types.Diagnostic:
    def position(line: int, column: int) -> types.Position:
        # To Python a BOM is no character. To an editor that sends one, it is.
        skipped = int(line == 1 and document.text.startswith(BOM))
        before = document.lines[line - 1][: skipped + column - 1]
        return types.Position(line - 1, codec.client_num_units(before))

    where, remarks = subject.location, []
    if isinstance(subject, Finding):
        fix = subject.fix
        remarks = [f"Note: {note}" for note in fix.notes] if fix else [f"No fix: {subject.reason}"]
    return types.Diagnostic(
        range=types.Range(position(where.line, where.column), position(where.end_line, where.end_column)),
        message="\n".join([subject.message, *remarks]),
        severity=types.DiagnosticSeverity.Warning,
        code=subject.pass_name if isinstance(subject, Finding) else subject.kind,
        source="codemod",
    )
