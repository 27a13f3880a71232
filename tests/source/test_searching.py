import random
import re
from pathlib import Path

from codemods.source import vocabulary
from codemods.source.searching import find, whole_words
from codemods.source.vocabulary import Vocabulary

PIECES = [b"step", b"steps", b"_step", b"st", b".", b" ", b"\n", b"\r", b"(", b"\xc3\xa9", b"\0"]


def texts(count):
    chance = random.Random(0)
    return [b"".join(chance.choices(PIECES, k=chance.randrange(120))) for _ in range(count)]


def test_the_vector_search_agrees_with_pythons_own():
    chance = random.Random(1)
    for text in filter(None, texts(3000)):
        at, start = chance.randrange(len(text)), chance.randrange(len(text) + 2)
        for needle in (text[at : at + chance.randrange(1, 80)], text[at:], b"step.step("):
            assert find(text, needle, start) == text.find(needle, start)


def test_whole_words_have_no_letter_beside_them():
    pattern = re.compile(rb"(?<![\w\x80-\xff])step(?![\w\x80-\xff])")
    for text in texts(500):
        assert list(whole_words(b"step", text)) == [found.start() for found in pattern.finditer(text)]


def test_the_index_gives_the_answers_of_the_search(monkeypatch):
    contents = {Path(f"{number}.py"): text for number, text in enumerate(texts(200))}
    words = [b"step", b"steps", b"st", b"\xc3\xa9", b"stepstep", b"absent", b"", b"step.step"]
    searched = [list(Vocabulary(contents).naming(word)) for word in words]
    monkeypatch.setattr(vocabulary, "_SEARCHES_WORTH_AN_INDEX", -1)
    assert [list(Vocabulary(contents).naming(word)) for word in words] == searched
    assert 0 < len(searched[0]) < len(contents)
