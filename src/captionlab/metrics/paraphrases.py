"""METEOR's paraphrase table, cut to the pairs that can match. Loading all five million takes most of its time."""

import html
import re
from collections.abc import Iterable
from functools import cache
from itertools import accumulate, chain

import numpy as np
import pyarrow as pa
from isal import igzip

from captionlab.metrics.java import package_file

WORDS, LETTERS = 7, 65  # In the longest phrases.
BLOCK = 2**22
NOT_KEY = bytes(set(range(256)) - set(b"abcdefghijklmnopqrstuvwxyz0123456789\n"))


def _keys(texts: Iterable[str]) -> set[bytes]:
    """Every run of words, as its letters and digits alone: METEOR splits and joins words only at other characters."""
    keys = {b""}
    cut = cache(lambda word: re.findall(b"[a-z0-9]+", word.lower().encode(errors="replace")))
    for text in {spelling for given in set(texts) for spelling in (given, html.unescape(given))}:
        words = [pieces for word in text.split() if (pieces := cut(word))]
        for number, word in enumerate(words):
            pieces = list(chain(*words[number : number + WORDS]))
            for start in range(len(word)):
                keys.update(accumulate(pieces[start : start + LETTERS]))
    return keys


def _lines(data: bytes) -> pa.Array:
    """Each whole line with its newline, without a copy."""
    offsets = np.concatenate([[0], np.flatnonzero(np.frombuffer(data, np.uint8) == ord("\n")) + 1])
    return pa.Array.from_buffers(pa.large_binary(), len(offsets) - 1, [None, *map(pa.py_buffer, (offsets, data))])


def usable_pairs(texts: Iterable[str]) -> bytes:
    """The table's entries whose two phrases both occur in `texts`, in order. Each is a probability and two phrases."""
    wanted, kept, rest = _keys(texts), [], b""
    with igzip.open(package_file("meteor/data/paraphrase-en.gz")) as whole:
        while block := whole.read(BLOCK):
            lines = _lines(data := rest + block)
            entries = np.arange(len(lines) // 3 * 3).reshape(-1, 3)
            rest = data[np.frombuffer(lines.buffers()[1], np.int64)[entries.size] :]
            for column in (1, 2):
                phrases = lines.take(entries[:, column]).dictionary_encode()
                keys = b"".join(phrases.dictionary.to_pylist()).translate(None, NOT_KEY).split(b"\n")[:-1]
                entries = entries[np.array([key in wanted for key in keys], bool)[phrases.indices]]
            kept += lines.take(entries.ravel()).to_pylist()
    return b"".join(kept)
