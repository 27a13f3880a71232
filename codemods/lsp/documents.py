"""An editor's buffer as a file of a project."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from urllib.parse import quote, urlsplit

from pygls.uris import to_fs_path

from codemods.source.decoding import SourceError, decode, split_lines

BOM = "\ufeff"
_NO_HOST = re.compile(r"^file://(localhost/|(?=[a-z](:|%3a)))", re.IGNORECASE)
"""The start of a local URI that would be taken for a share: `file://localhost/` or `file://C:`."""


@dataclass(frozen=True)
class Document:
    """An open buffer, with the root of its project."""

    uri: str
    """As the editor spelt it."""
    path: Path
    root: Path
    version: int
    text: str

    @cached_property
    def lines(self) -> list[str]:
        return split_lines(self.text)

    @cached_property
    def data(self) -> bytes:
        """The bytes that Python would read. What the coding line forbids becomes `?`, so columns hold."""
        try:
            _, encoding = decode(self.text[:4096].encode("ascii", errors="replace"))
            return self.text.encode("utf-8" if self.text.startswith(BOM) else encoding, errors="replace")
        except (SourceError, UnicodeError):
            return self.text.encode(errors="replace")


def path_of(uri: str) -> Path | None:
    """The URI's path. None for what will never be a file, such as an old revision or a cell."""
    try:
        parts = urlsplit(uri)
        if parts.scheme == "untitled" or uri == "file://":  # the latter is Neovim's buffer without a name
            return Path.cwd().resolve() / f"({quote(parts.path, safe='') or 'untitled'}).py"
        name = to_fs_path(_NO_HOST.sub("file:///", uri))
        return Path(name).resolve() if name else None
    except (OSError, RuntimeError, ValueError):
        return None
