"""Finds a run of tokens in a file's bytes, whatever spaces, line breaks and comments stand between them."""

import re
from collections.abc import Iterator, Sequence
from functools import cache, cached_property

from codemods.source.searching import WORD, find, has_word, is_prose, line_start, offsets_of, whole_words

_SPACE = rb"(?:[\s\\]|#[^\r\n]*+)"
GAP = _SPACE + rb"*+"
"""The pattern of what may stand between two tokens."""

_TOKEN = re.compile(WORD.pattern + rb"|\S")
_BLANKS = b" \t\f\r\n\\"
_GAP_STARTS = (b" ", b"\n", b"\r", b"\t", b"\\", b"#")
_EVERYWHERE = (b"import", b"torch")
_WINDOW = 80
_FEW_WORDS = 12  # as many as are found more quickly one by one than by a pattern
_MEMBERS = re.compile(rb"(?:(\w+):)?(\w+)\.\(([\w|]+)\)")
_COMMENT = re.compile(rb"""(?:[^#'"]++|"[^"]*+"|'[^']*+')*#""")
"""A line up to the start of its comment."""


class Phrase:
    """A run of tokens to search for.

    Its ends may lie inside longer words. A final space rules that out for the last one.
    """

    def __init__(self, text: bytes) -> None:
        tokens = _TOKEN.findall(text) or [text]
        self._text = text
        self.anchor = max(tokens, key=lambda token: 1 if token in _EVERYWHERE else len(token))
        """Every file with the phrase has these very bytes."""
        index = tokens.index(self.anchor)
        self._before, self._rest = tokens[:index], tokens[index:]
        self._others = [token for token in tokens if len(token) > 2 and token != self.anchor]
        self._offset = text.index(self.anchor)

    @cached_property
    def _from_anchor(self) -> re.Pattern[bytes]:
        pattern = GAP.join(map(re.escape, self._rest))
        return re.compile(pattern + _SPACE * (self._text.endswith(b" ") and bool(WORD.match(self._rest[-1]))))

    def is_in(self, data: bytes) -> bool:
        """Whether it stands on a line other than a comment or a doctest's."""
        if any(find(data, token) < 0 for token in self._others):
            return False
        for at in offsets_of(self.anchor, data):
            fits = data.startswith(self._text, at - self._offset) or (
                self._from_anchor.match(data, at) and follows(self._before, data, at)
            )
            if fits and not is_prose(data, line_start(data, at)):
                return True
        return False


class Members:
    """Any of several names on one module: after a dot, or imported from it. One search serves them all."""

    def __init__(self, package: bytes | None, module: bytes, names: bytes) -> None:
        """With `package`, a file has to have that word too."""
        self.anchor = package or module
        self._module = module
        self._names = names
        self._words = names.split(b"|")

    def is_in(self, data: bytes) -> bool:
        """Whether one stands on a line other than a comment or a doctest's."""
        if find(data, self.anchor) < 0:
            return False
        is_few = len(self._words) <= _FEW_WORDS
        if is_few and find(data, b"import *") < 0 and not any(has_word(word, data) for word in self._words):
            return False
        is_renamed = any(find(data, self._module + mark) >= 0 for mark in (b" as", b"  ", b" \t", b"\t"))
        aliases = _alias_pattern(self._module).findall(data) if is_renamed else ()
        for holder in {self._module, *aliases}:
            for at in self._starts(holder, data):
                fits = _member_pattern(holder, self._names).match(data, at) and not WORD.match(
                    data[at - 1 : at]
                )
                if fits and not is_prose(data, line_start(data, at)):
                    return True
        return False

    def _starts(self, holder: bytes, data: bytes) -> Iterator[int]:
        """The places at which a read or an import may start."""
        members = (*self._words, *_GAP_STARTS) if len(self._words) <= _FEW_WORDS else [b""]
        for after in (*_GAP_STARTS, *(b"." + member for member in members)):
            yield from offsets_of(holder + after, data)


@cache
def _alias_pattern(module: bytes) -> re.Pattern[bytes]:
    return re.compile(module + rb"[ \t]+as[ \t]+(\w+)")


@cache
def _member_pattern(holder: bytes, names: bytes) -> re.Pattern[bytes]:
    listed = rb"import\b(?:%s\((?:#.*+|[^)#])*?|(?:\\\r?\n|.)*?)" % GAP
    return re.compile(rb"%s%s(?:(?:\.%s|%s)\b(?:%s)\b|import%s\*)" % (holder, GAP, GAP, listed, names, GAP))


@cache
def phrase(text: str) -> Phrase | Members:
    """The cached search for the text. `Members` are written `module.(a|b)` or `package:module.(a|b)`."""
    members = _MEMBERS.fullmatch(text.encode())
    return Members(*members.groups()) if members else Phrase(text.encode())


def follows(tokens: Sequence[bytes], data: bytes, at: int) -> bool:
    """Whether the tokens are the last ones before this place."""
    for token in reversed(tokens):
        end = _end_of_code(data, at)
        if not data.endswith(token, 0, end):
            return False
        at = end - len(token)
    return True


def has_attribute(name: bytes, data: bytes) -> bool:
    """Whether the name follows a dot, on a line other than a comment or a doctest's."""
    places = (at for at in whole_words(name, data) if follows((b".",), data, at))
    return any(not is_prose(data, line_start(data, at)) for at in places)


def _end_of_code(data: bytes, at: int) -> int:
    """Where the last token before this place ends."""
    while at and data[at - 1] in _BLANKS:
        start = max(at - _WINDOW, 0)
        end = start + len(data[start:at].rstrip(_BLANKS))
        if data[end:at].strip(b" \t") and (comment := _COMMENT.match(data, line_start(data, end), end)):
            end = comment.end() - 1
        at = end
    return at
