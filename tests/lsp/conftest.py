import asyncio
import re
import sysconfig
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import pytest
import pytest_asyncio
from lsprotocol import types
from pytest_lsp import client_capabilities, make_test_lsp_client

PROGRAM = Path(sysconfig.get_path("scripts"), "codemod")
CODECS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}


class Editor:
    """Buffers, and a client of the installed server."""

    def __init__(self, root):
        self.root = root
        self.client = make_test_lsp_client()
        self.texts, self.versions, self.published, self.registrations = {}, {}, [], []
        self.client.protocol.fm.features.pop(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)
        self.client.feature(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)(lambda p: self.published.append(p))
        self.client.feature(types.CLIENT_REGISTER_CAPABILITY)(lambda p: self.registrations.append(p))

    async def start(self, capabilities=None, options=()):
        await self.client.start_io(str(PROGRAM), "lsp", *options, cwd=self.root.parent)
        capabilities = capabilities or client_capabilities("visual-studio-code")
        params = types.InitializeParams(capabilities, root_uri=self.root.as_uri())
        self.encoding = (await self.client.initialize_session(params)).capabilities.position_encoding

    def uri(self, name):
        return name if ":" in name else (self.root / name).as_uri()

    def open(self, name, text):
        uri = self.uri(name)
        self.texts[uri], self.versions[uri] = text, 1
        self.published = [params for params in self.published if params.uri != uri]
        item = types.TextDocumentItem(uri, "json" if name.endswith(".json") else "python", 1, text)
        self.client.text_document_did_open(types.DidOpenTextDocumentParams(item))

    def change(self, name, text):
        uri = self.uri(name)
        self.texts[uri] = text
        self.versions[uri] += 1
        target = types.VersionedTextDocumentIdentifier(self.versions[uri], uri)
        change = types.TextDocumentContentChangeWholeDocument(text)
        self.client.text_document_did_change(types.DidChangeTextDocumentParams(target, [change]))

    def save(self, name):
        (self.root / name).write_bytes(self.texts[self.uri(name)].encode())
        target = types.TextDocumentIdentifier(self.uri(name))
        self.client.text_document_did_save(types.DidSaveTextDocumentParams(target))

    def close(self, name):
        del self.texts[self.uri(name)], self.versions[self.uri(name)]
        target = types.TextDocumentIdentifier(self.uri(name))
        self.client.text_document_did_close(types.DidCloseTextDocumentParams(target))

    async def shows(self, name, *codes):
        """Waits until the latest diagnostics are for the current text, and are these."""
        uri = self.uri(name)
        for _ in range(3000):
            last = next((params for params in reversed(self.published) if params.uri == uri), None)
            if last and last.version == self.versions.get(uri):
                if tuple(diagnostic.code for diagnostic in last.diagnostics) == codes:
                    return last.diagnostics
            await asyncio.sleep(0.005)
        pytest.fail(f"expected {codes}, but the last word was {last}; {self.client.messages}")

    async def actions(self, name, line=0, only=None, trigger=None):
        where = types.Range(types.Position(line, 0), types.Position(line, 0))
        context = types.CodeActionContext([], only and [only], trigger)
        params = types.CodeActionParams(types.TextDocumentIdentifier(self.uri(name)), where, context)
        return list(await self.client.text_document_code_action_async(params))

    def offset(self, text, position):
        codec, size = CODECS[self.encoding]
        start = [0, *(end.end() for end in re.finditer(r"\r\n|\r|\n", text))][position.line]
        return start + len(text[start:].encode(codec)[: position.character * size].decode(codec))

    def marked(self, name, diagnostic):
        text = self.texts[self.uri(name)]
        return text[self.offset(text, diagnostic.range.start) : self.offset(text, diagnostic.range.end)]

    def result(self, action):
        """The text of each file that the action changes, by name."""
        changes = dict(action.edit.changes or {})
        for change in action.edit.document_changes or ():
            assert change.text_document.version == self.versions.get(change.text_document.uri)
            changes[change.text_document.uri] = change.edits
        results = {}
        for uri, edits in changes.items():
            path = Path(url2pathname(urlsplit(uri).path))
            old = text = self.texts[uri] if uri in self.texts else path.read_bytes().decode("utf-8-sig")
            for edit in reversed(edits):
                start, end = self.offset(old, edit.range.start), self.offset(old, edit.range.end)
                text = text[:start] + edit.new_text + text[end:]
            results[path.name] = text
        return results


@pytest_asyncio.fixture
async def unstarted(project):
    editor = Editor(project.root)
    yield editor
    await editor.client.shutdown_session()
    await editor.client.stop()
    assert editor.client._server.returncode == 0


@pytest_asyncio.fixture
async def editor(unstarted):
    await unstarted.start()
    return unstarted
