"""What a file's bytes tell of its base classes and attributes. Each search may find too much."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from codemods.source.phrases import follows
from codemods.source.searching import whole_words, words_in

_IN_HEADER = rb"[^:#\[]++|#[^\r\n]*+|\[(?:[^\[\]]|\[[^\]]*\])*\]"
_HEADER = re.compile(rb"class[ \t]+\w+[ \t]*(?=[(\[])(?:%b)*" % _IN_HEADER)
_RENAMING = re.compile(rb"[\s\\]++as[\s\\]++(\w+)")
_END_OF_STATEMENT = re.compile(rb"[ \t)]*+(?:[#;\r\n]|\Z)")
_ASSIGNING = re.compile(rb"\b(\w++)[\s\\]*+=[\s\\(]*+[\w.]*+\Z")
_LONGEST_ASSIGNING = 120
_AFTER_SELF = re.compile(rb"(?<=\bself\.)")
# The end tells further targets from the keywords of a call.
_OTHER_TARGETS = rb""",(?:[\w.,\[\]()*'"\s\\]|#[^\r\n]*+){0,300}?(?:[\s)\]]|\.\w+)"""
_ANNOTATION = rb""":[\w.,\[\]|'" ]+"""
_STORE = re.compile(
    rb"\.(?<!\bself\.)[\s\\]*+(\w++)(?=[\s\\)\]]*+(?:%b|%b)?=(?!=))" % (_OTHER_TARGETS, _ANNOTATION)
)
_PROPERTY = re.compile(rb"property\b(?s:.){0,200}?\bdef[ \t]+(\w+)")
_SET_BY_NAME = re.compile(rb"""setattr\s*\([^,]*,\s*["'](\w+)""")


class Holders(NamedTuple):
    """The kinds of object on which a file has an attribute."""

    has_self: bool
    has_others: bool
    """The attribute is on anything else, or in quotes."""


def words_in_class_headers(data: bytes) -> set[bytes]:
    return words_in(b" ".join(_HEADER.findall(data)))


def spellings_of(name: str, data: bytes) -> set[bytes]:
    """The name, and those that it gets by any chain of `import name as other` and `other = name`."""
    found = [name.encode()]
    for word in found:
        found += set(_other_names(word, data)).difference(found)
    return set(found)


def _other_names(word: bytes, data: bytes) -> Iterator[bytes]:
    for at in whole_words(word, data):
        found = _RENAMING.match(data, at + len(word))
        if found is None and _END_OF_STATEMENT.match(data, at + len(word)):
            found = _ASSIGNING.search(data, max(at - _LONGEST_ASSIGNING, 0), at)
        if found:
            yield found[1]


def holders_of(attribute: str, data: bytes) -> Holders:
    """Whether the file has the attribute on `self`, and whether on anything else."""
    has_self = has_others = False
    for at in whole_words(attribute.encode(), data):
        if _AFTER_SELF.match(data, at):
            has_self = True
        elif data[at - 1 : at] in (b"'", b'"') or follows((b".",), data, at):
            has_self, has_others = has_self or follows((b"self", b"."), data, at), True
        if has_self and has_others:
            break
    return Holders(has_self, has_others)


def attributes_set(data: bytes) -> set[str]:
    """The attributes that the file may set on anything but `self`."""
    return {name.decode() for pattern in (_STORE, _SET_BY_NAME) for name in pattern.findall(data)}


def properties_in(data: bytes) -> set[str]:
    """The names of the methods that may be properties."""
    return {name.decode() for name in _PROPERTY.findall(data)}
