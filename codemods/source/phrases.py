"""Finds a run of tokens in a file's bytes, whatever spaces, line breaks and comments stand between them."""

import re
import string
from collections.abc import Iterator, Sequence
from functools import cache, cached_property

from codemods.source.searching import WORD, find, has_word, is_prose, line_start, offsets_of, whole_words

_SPACE = rb"(?:[\s\\]|#[^\r\n]*+)"
GAP = _SPACE + rb"*+"
"""The pattern of what may stand between two tokens."""

STAR = b"*"
"""It counts among the words of a file that `may_import_all`."""

_TOKEN = re.compile(WORD.pattern + rb"|\S")
_BLANKS = b" \t\f\r\n\\"
_IN_DOTTED_NAMES = (string.ascii_letters + string.digits + "_.").encode()
_EVERYWHERE = (b"import", b"torch")
_WINDOW = 80
_FEW_WORDS = 12  # as many as are found more quickly one by one than by a pattern
_MEMBERS = re.compile(rb"(\w+)\.\(([\w|]+)\)")
_COMMENT = re.compile(rb"""(?:[^#'"]++|"[^"]*+"|'[^']*+')*#""")
"""A line up to the start of its comment."""


class Phrase:
    """A run of tokens to search for.

    Its ends may lie inside longer words. A final space rules that out for the last one.
    """

    def __init__(self, text: bytes) -> None:
        tokens = _TOKEN.findall(text) or [text]
        self._text = text
        self._anchor = max(tokens, key=_rarity)
        self.pieces = [sorted(_word_pieces(text), key=lambda piece: -_rarity(piece.strip()))]
        """A file with the phrase has all the pieces of one of these lists in its `Vocabulary`."""
        index = tokens.index(self._anchor)
        self._before, self._rest = tokens[:index], tokens[index:]
        self._others = [token for token in tokens if len(token) > 2 and token != self._anchor]
        self._offset = text.index(self._anchor)

    @cached_property
    def _from_anchor(self) -> re.Pattern[bytes]:
        pattern = GAP.join(map(re.escape, self._rest))
        return re.compile(pattern + _SPACE * (self._text.endswith(b" ") and bool(WORD.match(self._rest[-1]))))

    def is_in(self, data: bytes) -> bool:
        """Whether it stands on a line other than a comment or a doctest's."""
        if any(find(data, token) < 0 for token in self._others):
            return False
        for at in offsets_of(self._anchor, data):
            fits = data.startswith(self._text, at - self._offset) or (
                self._from_anchor.match(data, at) and follows(self._before, data, at)
            )
            if fits and not is_prose(data, line_start(data, at)):
                return True
        return False


def _rarity(token: bytes) -> int:
    return 1 if token in _EVERYWHERE else len(token)


def _word_pieces(text: bytes) -> Iterator[bytes]:
    """Its words, each with a space on any side where the text shows that the word ends."""
    for word in WORD.finditer(text):
        yield b" " * (word.start() > 0) + word[0] + b" " * (word.end() < len(text))


class Members:
    """Any of several names on one module: after a dot, or imported from it. One search serves them all."""

    def __init__(self, module: bytes, names: bytes) -> None:
        self._module = module
        self._names = names
        words = names.split(b"|")
        self._few_words = words if len(words) <= _FEW_WORDS else []
        others = [[b" %b " % word] for word in (*words, STAR)] if self._few_words else [[]]
        self.pieces = [[b" %b " % module, *other] for other in others]

    def is_in(self, data: bytes) -> bool:
        """Whether one stands on a line other than a comment or a doctest's, and not in backticks."""
        if self._few_words and not any(has_word(word, data) for word in self._few_words):
            if not may_import_all(data):
                return False
        holders = [self._module]
        for holder in holders:
            for at in whole_words(holder, data):
                found = _after_holder(self._names).match(data, at + len(holder))
                if not found or is_prose(data, line_start(data, at)) or _is_in_backticks(data, at):
                    continue
                if not found["alias"]:
                    return True
                holders += {found["alias"]}.difference(holders)
        return False


def may_import_all(data: bytes) -> bool:
    return find(data, b"import *") >= 0 or find(data, b"import*") >= 0


def _is_in_backticks(data: bytes, at: int) -> bool:
    """Whether it is in a dotted name that follows one. In Python 3 only strings and comments have any."""
    return data[max(at - _WINDOW, 0) : at].rstrip(_IN_DOTTED_NAMES).endswith(b"`")


@cache
def _after_holder(names: bytes) -> re.Pattern[bytes]:
    listed = rb"import\b(?:%s\((?:#.*+|[^)#])*?|(?:\\\r?\n|.)*?)" % GAP
    member = rb"(?:\.%s|%s)\b(?:%s)\b" % (GAP, listed, names)
    return re.compile(rb"%s(?:%s|import%s\*|as[ \t]+(?P<alias>\w+))" % (GAP, member, GAP))


@cache
def phrase(text: str) -> Phrase | Members:
    """The cached search for the text. `Members` are written `module.(a|b)`."""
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
