"""The protocol. Messages are handled on the event loop, and all analysis on one other thread."""

import asyncio
import contextlib
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer

from codemods import __version__
from codemods.lsp.actions import KINDS, Actions
from codemods.lsp.documents import Document, path_of
from codemods.lsp.workspace import Analysis, Workspace
from codemods.source.configs import is_config
from codemods.source.discovery import find_root
from codemods.source.notebook import is_notebook

_WATCHED = ("*.py", "*.ipynb", "pyproject.toml", "requirements*.txt", "environment.y*ml", ".gitignore")
_INSTALLED = frozenset({"site-packages", "dist-packages"})
_Result = TypeVar("_Result")


class Server:
    def __init__(self, options: Mapping[str, Any]) -> None:
        """`options` are those of the command line, which win over each project's configuration."""
        # Whole texts, because pygls applies partial changes to lines that it also splits at form feeds.
        self._lsp = LanguageServer("codemod", __version__, types.TextDocumentSyncKind.Full)
        self._worker = ThreadPoolExecutor(max_workers=1)
        self._workspace = Workspace(options)
        self._documents: dict[str, Document] = {}
        self._published: dict[str, tuple[int, list[types.Diagnostic]]] = {}
        self._problems: dict[Path, set[str]] = {}
        self._refreshing: asyncio.Task[None] | None = None
        self._is_outdated = False
        self._was_shut_down = False
        self._handle(types.INITIALIZE, self._initialize)
        self._handle(types.TEXT_DOCUMENT_DID_OPEN, self._open)
        self._handle(types.TEXT_DOCUMENT_DID_CHANGE, self._change)
        self._handle(types.TEXT_DOCUMENT_DID_SAVE, self._save)
        self._handle(types.TEXT_DOCUMENT_DID_CLOSE, self._close)
        self._handle(types.WORKSPACE_DID_CHANGE_WATCHED_FILES, self._files_changed)
        self._handle(types.INITIALIZED, self._watch_files)
        self._handle(types.SHUTDOWN, self._shut_down)
        self._handle(types.TEXT_DOCUMENT_CODE_ACTION, self._code_actions, types.CodeActionOptions(KINDS))

    def serve(self, reader: BinaryIO, writer: BinaryIO) -> bool:
        """Serves until the editor leaves, and returns whether it asked for a shutdown first."""
        self._lsp.start_io(reader, writer)
        self._is_outdated = True  # ends a survey
        self._worker.shutdown(cancel_futures=True)
        return self._was_shut_down

    def _handle(self, method: str, handler: Callable[[Any], Any], options: object = None) -> None:
        # pygls sets attributes on a handler, which a bound method does not allow.
        self._lsp.feature(method, options)(partial(handler))

    def _supports(self, capability: str) -> bool:
        found: object = self._lsp.client_capabilities
        for name in capability.split("."):
            found = getattr(found, name, None)
        return bool(found)

    def _initialize(self, params: types.InitializeParams) -> None:
        """Enters the workspace folder, which then plays the part of the working directory."""
        uri = params.workspace_folders[0].uri if params.workspace_folders else params.root_uri
        if uri and (folder := path_of(uri)):
            with contextlib.suppress(OSError):
                os.chdir(folder)

    async def _watch_files(self, _params: types.InitializedParams) -> None:
        if self._supports("workspace.did_change_watched_files.dynamic_registration"):
            watchers = [types.FileSystemWatcher(f"**/{pattern}") for pattern in _WATCHED]
            options = types.DidChangeWatchedFilesRegistrationOptions(watchers)
            watching = types.Registration("files", types.WORKSPACE_DID_CHANGE_WATCHED_FILES, options)
            with contextlib.suppress(JsonRpcException):  # polling remains
                await self._lsp.client_register_capability_async(types.RegistrationParams([watching]))

    def _shut_down(self, _params: None) -> None:
        self._was_shut_down = True
        self._documents.clear()

    def _open(self, params: types.DidOpenTextDocumentParams) -> None:
        item = params.text_document
        path = path_of(item.uri)
        if path is None or is_notebook(path) or not _INSTALLED.isdisjoint(path.parts):
            return
        is_python = item.language_id == "python" or item.uri.endswith(".py")
        if is_python or is_config(path):
            self._documents[item.uri] = Document(item.uri, path, find_root([path]), item.version, item.text)
            self._refresh_soon()

    def _change(self, params: types.DidChangeTextDocumentParams) -> None:
        uri, version = params.text_document.uri, params.text_document.version
        if document := self._documents.pop(uri, None):  # the last one wins if a file is open twice
            text = params.content_changes[-1].text if params.content_changes else document.text
            self._documents[uri] = replace(document, version=version, text=text)
            self._refresh_soon()

    def _close(self, params: types.DidCloseTextDocumentParams) -> None:
        uri = params.text_document.uri
        if self._documents.pop(uri, None):
            self._published.pop(uri, None)
            self._lsp.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, []))
            self._refresh_soon()

    def _save(self, params: types.DidSaveTextDocumentParams) -> None:
        self._read_again([params.text_document.uri])

    def _files_changed(self, params: types.DidChangeWatchedFilesParams) -> None:
        self._read_again(change.uri for change in params.changes)

    def _read_again(self, uris: Iterable[str]) -> None:
        paths = [path for uri in uris if (path := path_of(uri)) and _INSTALLED.isdisjoint(path.parts)]
        # A new pyproject.toml makes a new project.
        self._documents = {uri: replace(d, root=find_root([d.path])) for uri, d in self._documents.items()}
        self._worker.submit(self._workspace.note_changes, paths)
        self._refresh_soon()

    async def _in_worker(self, work: Callable[[], _Result]) -> _Result:
        return await asyncio.wrap_future(self._worker.submit(work))

    def _refresh_soon(self) -> None:
        """Schedules an analysis. The edits that arrive during one are analysed together afterwards."""
        self._is_outdated = True
        if self._refreshing is None or self._refreshing.done():
            self._refreshing = asyncio.create_task(self._refresh())

    async def _refresh(self) -> None:
        while self._is_outdated:
            self._is_outdated = False
            documents = list(self._documents.values())
            folders = dict.fromkeys(d.root for d in reversed(documents) if not is_config(d.path))
            self._worker.submit(self._workspace.keep_only, set(folders))
            for folder in folders:
                await self._refresh_root(folder, documents)
            if await self._in_worker(lambda: self._workspace.look_further(lambda: self._is_outdated)):
                self._is_outdated = True

    async def _refresh_root(self, folder: Path, documents: Sequence[Document]) -> None:
        own = [document for document in documents if document.root == folder and not is_config(document.path)]
        codec = self._lsp.workspace.position_codec
        try:
            analysis = await self._in_worker(lambda: self._workspace.analyse(folder, documents))
            found = [analysis.diagnostics_of(document, codec) for document in own]
            self._show(folder, _problems_of(analysis))
        except Exception as error:
            found = [[] for _ in own]
            self._show(folder, {f"internal error: {type(error).__name__}: {error}"})
        for document, diagnostics in zip(own, found, strict=True):
            self._publish(document, diagnostics)

    def _publish(self, document: Document, diagnostics: list[types.Diagnostic]) -> None:
        uri, version = document.uri, document.version
        if self._documents.get(uri) == document and self._published.get(uri) != (version, diagnostics):
            self._published[uri] = version, diagnostics
            params = types.PublishDiagnosticsParams(uri, diagnostics, version)
            self._lsp.text_document_publish_diagnostics(params)

    def _show(self, folder: Path, problems: set[str]) -> None:
        """Shows each problem once, for as long as it lasts."""
        for problem in sorted(problems - self._problems.get(folder, set())):
            message = types.ShowMessageParams(types.MessageType.Error, f"codemod: {problem}")
            self._lsp.window_show_message(message)
        self._problems[folder] = problems

    async def _code_actions(self, params: types.CodeActionParams) -> list[types.CodeAction]:
        document, documents = self._documents.get(params.text_document.uri), list(self._documents.values())
        if document is None or is_config(document.path):
            return []
        codec = self._lsp.workspace.position_codec
        versioned = self._supports("workspace.workspace_edit.document_changes")

        def work() -> tuple[Analysis, list[types.CodeAction]]:
            analysis = self._workspace.analyse(document.root, documents)
            if analysis.findings_in(document):  # a closed file's edits must fit what is on disk now
                analysis = self._workspace.analyse(document.root, documents, check_disk=True)
            actions = Actions(analysis, document, codec, versioned)
            return analysis, list(actions.offered(params.range, params.context))

        self._refresh_soon()  # ends a survey, and follows up if the disk turns out to have changed
        analysis, actions = await self._in_worker(work)
        self._show(document.root, _problems_of(analysis))
        if self._supports("text_document.code_action.disabled_support"):
            return actions
        for action in actions:
            if action.disabled:
                text = f"{action.title}: {action.disabled.reason}"
                self._lsp.window_log_message(types.LogMessageParams(types.MessageType.Warning, text))
        return [action for action in actions if not action.disabled]


def _problems_of(analysis: Analysis) -> set[str]:
    return set(filter(None, (analysis.root.settings_error, *analysis.session.errors)))
