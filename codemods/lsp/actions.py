"""Fixes as code actions. This is the first time that a fix is tried."""

from collections.abc import Iterator
from dataclasses import dataclass

from lsprotocol import types
from pygls.workspace import PositionCodec

from codemods.engine import planning
from codemods.engine.plan import Decide, Edits
from codemods.engine.repairing import edits_of
from codemods.findings import CannotFix, Finding, Fix, Grade
from codemods.lsp.diagnostics import diagnostic
from codemods.lsp.documents import Document
from codemods.lsp.edits import obstacle, workspace_edit
from codemods.lsp.imports import AtImport
from codemods.lsp.workspace import Analysis

_QUICK_FIX, _FIX_ALL = "quickfix", "source.fixAll.codemod"
KINDS = [_QUICK_FIX, "source.fixAll", _FIX_ALL]


@dataclass(frozen=True)
class Actions:
    """The code actions for one document."""

    analysis: Analysis
    document: Document
    codec: PositionCodec
    versioned: bool

    def offered(self, where: types.Range, context: types.CodeActionContext) -> Iterator[types.CodeAction]:
        """The actions for the range. A fix that fails when it is tried is disabled, with the reason."""
        fixes = [(f, f.fix) for f in self.analysis.findings_in(self.document) if f.fix]
        for finding, fix in fixes if _is_asked_for(_QUICK_FIX, context) else ():
            shown = diagnostic(finding, self.document, self.codec)
            if shown.range.start.line <= where.end.line and where.start.line <= shown.range.end.line:
                yield self._quick_fix(finding, fix, shown)
        # Editors ask for every kind whenever the cursor moves, which is too often for a whole repair.
        is_idle = not context.only and context.trigger_kind == types.CodeActionTriggerKind.Automatic
        if _is_asked_for(_FIX_ALL, context) and not is_idle:
            if any(fix.grade is Grade.CERTAIN for _, fix in fixes):
                yield from self._fix_all()

    def _quick_fix(self, finding: Finding, fix: Fix, shown: types.Diagnostic) -> types.CodeAction:
        is_certain = fix.grade is Grade.CERTAIN
        title = f"codemod: {fix.title}" if is_certain else f"codemod (review): {fix.title}"
        action = types.CodeAction(title, kind=_QUICK_FIX, diagnostics=[shown], is_preferred=False)
        try:
            action.edit = self._edit(self._edits_of(finding))
            action.is_preferred = is_certain
        except CannotFix as refusal:
            action.disabled = types.CodeActionDisabled(str(refusal))
        return action

    def _edits_of(self, finding: Finding) -> Edits:
        causes = finding.causes if isinstance(finding, AtImport) else (finding,)
        if len(causes) == 1:
            return edits_of(self.analysis.session, causes[0])
        wanted = set(map(_key, causes))
        edits = self._repair(lambda offered, _edits: _key(offered) in wanted, review=True)
        if not edits:
            raise CannotFix("the fixes of its uses fail when they are tried")
        return edits

    def _fix_all(self) -> Iterator[types.CodeAction]:
        if self.analysis.root.settings_error:
            return  # this runs unseen on saving, and the configuration may have ruled a fix out
        documents = self.analysis.documents
        edits = self._repair(None)
        if obstacle(edits, documents):
            edits = self._repair(lambda _finding, own: not obstacle(own, documents))
        if edits:
            yield types.CodeAction("codemod: Make all certain fixes", kind=_FIX_ALL, edit=self._edit(edits))

    def _repair(self, decide: Decide | None, *, review: bool = False) -> Edits:
        session = self.analysis.session_for(self.document)
        plan = planning.plan_repair(session, review=review, decide=decide)
        self.analysis.session.errors.update(session.errors)
        before = session.project.snapshot.contents
        return {path: (before[path], after) for path, after in sorted(plan.contents.items())}

    def _edit(self, edits: Edits) -> types.WorkspaceEdit:
        return workspace_edit(edits, self.analysis.documents, self.codec, versioned=self.versioned)


def _key(finding: Finding) -> object:
    return finding.pass_name, finding.location.path, finding.location.line


def _is_asked_for(kind: str, context: types.CodeActionContext) -> bool:
    return not context.only or any(f"{kind}.".startswith(asked + ".") for asked in context.only)
