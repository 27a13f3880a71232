"""The projects of the open documents, and what is found in them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from lsprotocol import types
from pygls.workspace import PositionCodec

from codemods.engine.idle_comments import unknown_suppressions
from codemods.engine.registry import broken_plugins, known_passes
from codemods.engine.session import Session
from codemods.engine.suppression import files_with_markers
from codemods.findings import Finding, Notice
from codemods.lsp.diagnostics import diagnostic
from codemods.lsp.documents import Document
from codemods.lsp.imports import diagnose_with_imports
from codemods.lsp.roots import Root

_Located = TypeVar("_Located", Finding, Notice)


@dataclass(frozen=True)
class Analysis:
    """The findings for one state of a project's open documents."""

    root: Root
    documents: dict[Path, Document]
    session: Session
    findings: list[Finding]
    notices: list[Notice]

    def findings_in(self, document: Document) -> list[Finding]:
        return self._in(document, self.findings)

    def diagnostics_of(self, document: Document, codec: PositionCodec) -> list[types.Diagnostic]:
        found: list[Finding | Notice] = [*self.findings_in(document), *self._in(document, self.notices)]
        return [diagnostic(each, document, codec) for each in found]

    def _in(self, document: Document, found: list[_Located]) -> list[_Located]:
        # Through a link, one file can be open twice with different text.
        if self.documents[document.path].text != document.text:
            return []
        return [each for each in found if each.location.path == document.path]

    def session_for(self, document: Document) -> Session:
        """A session that reports and repairs this document alone."""
        return self.root.session({path: d.data for path, d in self.documents.items()}, [document.path])


class Workspace:
    """Keeps each project and its last analysis. It is not thread-safe."""

    def __init__(self, options: Mapping[str, Any]) -> None:
        self._options = options
        self._roots: dict[Path, Root] = {}
        self._analyses: dict[Path, Analysis] = {}
        self._outdated: set[Path] = set()

    def note_changes(self, paths: Sequence[Path]) -> None:
        self._outdated |= {folder for folder in self._roots if any(p.is_relative_to(folder) for p in paths)}

    def keep_only(self, folders: set[Path]) -> None:
        self._roots = {folder: root for folder, root in self._roots.items() if folder in folders}
        self._analyses = {folder: found for folder, found in self._analyses.items() if folder in folders}

    def look_further(self, should_stop: Callable[[], bool]) -> bool:
        """Surveys closed files in a pause between edits, and returns whether an analysis is outdated."""
        widened = [
            f for f, last in self._analyses.items() if last.root.widen_focus(last.session, should_stop)
        ]
        for folder in widened:
            del self._analyses[folder]
        return bool(widened)

    def analyse(self, folder: Path, documents: Sequence[Document], *, check_disk: bool = False) -> Analysis:
        """The analysis of the project with these documents; the last one if nothing has changed."""
        if folder not in self._roots:
            self._roots[folder] = Root(folder, self._options)
        elif folder in self._outdated or self._roots[folder].has_changed(must_know=check_disk):
            self._roots[folder].read()
            self._analyses.pop(folder, None)
        self._outdated.discard(folder)
        root, last = self._roots[folder], self._analyses.get(folder)
        inside = {document.path: document for document in documents if document.path.is_relative_to(folder)}
        if last is None or last.documents != inside:
            own = [path for path, document in inside.items() if document.root == folder]
            session = root.session({path: document.data for path, document in inside.items()}, own)
            findings = diagnose_with_imports(session) if session.project.selected else []
            self._analyses[folder] = Analysis(root, inside, session, findings, _notices_of(session))
        return self._analyses[folder]


def _notices_of(session: Session) -> list[Notice]:
    """The misspelt suppressions. To call one unused would take the closed files, and other releases too."""
    known = [rule.name for rule in known_passes()] + [plugin.name for plugin in broken_plugins()]
    return list(unknown_suppressions(files_with_markers(session.project), known))
