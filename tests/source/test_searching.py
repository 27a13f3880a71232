import random
import re
from pathlib import Path

from codemods.source.phrases import phrase
from codemods.source.searching import find, has_word, whole_words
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


def test_the_vocabulary_gives_the_answers_of_reading_each_file():
    contents = {Path(f"{number}.py"): text for number, text in enumerate(texts(200))}
    vocabulary = Vocabulary(contents)
    for word in (b"step", b"steps", b"st", b"\xc3\xa9", b"stepstep", b"absent"):
        assert vocabulary.naming(word) == [path for path, text in contents.items() if has_word(word, text)]
    for sought in map(phrase, ("step", "tep", ".step", "step.step", "step.", ".", "step.(step|st)")):
        found = list(vocabulary.containing(sought))
        assert found == [path for path, text in contents.items() if sought.is_in(text)] != []
    assert 0 < len(vocabulary.naming(b"step")) < len(contents)
