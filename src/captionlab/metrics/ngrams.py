"""The Penn Treebank tokenizer and METEOR's counts, from pycocoevalcap's Java programs."""

import gzip
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from pycocoevalcap.tokenizer.ptbtokenizer import PUNCTUATIONS, STANFORD_CORENLP_3_4_1_JAR

from captionlab.metrics.java import java, package_file

METEORS, METEOR_LINES = 2, 1000  # Processes at most, and the lines that are worth starting another.


def tokenize(texts: list[list[str]]) -> list[list[str]]:
    """The Penn Treebank tokenizer on groups of captions, each group as one stock call would see it.

    The tokenizer looks at the next line to tell an abbreviation from a full stop, so captions keep
    their order, and a neutral line parts the groups.
    """
    groups = list(dict.fromkeys(map(tuple, texts)))
    lines = [" ".join(re.sub(r"[\x00-\x1f]", " ", line).split()) for group in groups for line in (*group, "end")]
    jar = package_file(f"tokenizer/{STANFORD_CORENLP_3_4_1_JAR}")
    program = ["-cp", str(jar), "edu.stanford.nlp.process.PTBTokenizer", "-preserveLines", "-lowerCase"]
    with java("The PTB tokenizer", program, lines) as answer:
        dropped = set(PUNCTUATIONS)
        done = (" ".join(word for word in line.rstrip().split(" ") if word not in dropped) for line in answer())
        tokenized = {group: list(islice(done, len(group) + 1))[:-1] for group in groups}
    return [tokenized[tuple(group)] for group in texts]


@contextmanager
def meteor_statistics(
    candidates: list[str], references: list[list[str]], paraphrases: bytes
) -> Iterator[Callable[[], np.ndarray]]:
    """Start METEOR, and yield a function that waits for its counts [N, 23]; `corpus.meteor` names them."""
    lines = [
        " ||| ".join(["SCORE", *(text.replace("|", "¦") for text in (*theirs, ours))])
        for ours, theirs in zip(candidates, references, strict=True)
    ]
    distinct = list(dict.fromkeys(lines))
    count = min(METEORS, 1 + len(distinct) // METEOR_LINES)
    shares = [distinct[k::count] for k in range(count)]
    with TemporaryDirectory() as folder, ExitStack() as stack:
        (table := Path(folder, "paraphrases.gz")).write_bytes(gzip.compress(paraphrases, 1))
        program = ["-Xmx2G", "-jar", str(package_file("meteor/meteor-1.5.jar"))]
        program += ["-", "-", "-stdio", "-l", "en", "-norm", "-a", str(table)]
        answers = [stack.enter_context(java("METEOR", program, share)) for share in shares]

        def counts() -> np.ndarray:
            found = dict(zip(chain(*shares), chain(*(answer() for answer in answers)), strict=True))
            table = np.array([found[line].split() for line in lines], float).astype(np.int64)
            # A caption matched whole, in one chunk, has no fragmentation: zero makes the counts add up.
            table[(table[:, 20] == 1) & (table[:, 21:23] == table[:, :2]).all(1), 20] = 0
            return table

        yield counts
