"""The files before and after a fix, as edits for an editor to make."""

from collections.abc import Mapping
from pathlib import Path

from lsprotocol import types
from pygls.workspace import PositionCodec

from codemods.engine.plan import Edits
from codemods.findings import CannotFix, display_path
from codemods.lsp.documents import BOM, Document
from codemods.source.decoding import decode_any, split_lines
from codemods.source.diffing import line_changes
from codemods.source.notebook import is_notebook


def workspace_edit(
    edits: Edits, documents: Mapping[Path, Document], codec: PositionCodec, *, versioned: bool
) -> types.WorkspaceEdit:
    """The edits in the protocol's form. Raises CannotFix if an editor cannot make them safely."""
    if reason := obstacle(edits, documents):
        raise CannotFix(reason)
    changes = []
    for path, (before, after) in edits.items():
        document = documents.get(path)
        bom = BOM if document and document.text.startswith(BOM) else ""
        target = types.OptionalVersionedTextDocumentIdentifier(
            uri=document.uri if document else path.as_uri(), version=document.version if document else None
        )
        changes.append((target, _line_edits(bom + decode_any(before)[0], bom + decode_any(after)[0], codec)))
    if versioned:
        return types.WorkspaceEdit(document_changes=[types.TextDocumentEdit(*change) for change in changes])
    return types.WorkspaceEdit(changes={target.uri: lines for target, lines in changes})


def obstacle(edits: Edits, documents: Mapping[Path, Document]) -> str | None:
    """Why an editor cannot make the edits safely, or None if it can."""
    for path, (before, _) in edits.items():
        text, encoding = decode_any(before)
        name = display_path(path)
        if is_notebook(path):
            return f"the fix has to change the notebook {name}; `codemod apply` can do that"
        if path in documents:
            if documents[path].text.removeprefix(BOM) != text:
                return f"{name} has characters that cannot be saved as {encoding}"
        elif not (before.isascii() or encoding.startswith("utf-8")):
            # Left to open it by itself, an editor takes it for UTF-8 and saves it damaged.
            return f"the fix has to change {name}; open that as {encoding} first"
    return None


def _line_edits(before: str, after: str, codec: PositionCodec) -> list[types.TextEdit]:
    old, new = split_lines(before), split_lines(after)

    def start_of(line: int) -> types.Position:
        if old and line == len(old) and not before.endswith(("\n", "\r")):
            return types.Position(line - 1, codec.client_num_units(old[-1]))
        return types.Position(line, 0)

    changes = line_changes(old, new)
    if len(changes) > 1 and (changes[-2][0], changes[-1][0]) == ("equal", "insert"):
        # Neovim adds a blank line to what is inserted after the last line, so that line is replaced.
        _, start, end, new_start, new_end = changes[-1]
        changes[-1] = ("replace", start - 1, end, new_start - 1, new_end)
    return [
        types.TextEdit(types.Range(start_of(start), start_of(end)), "".join(new[new_start:new_end]))
        for tag, start, end, new_start, new_end in changes
        if tag != "equal"
    ]
