"""From the test of a statement to its verdict.

Every test is a paired difference that the statement says is positive. The statement holds when the whole 95% interval
is above zero, and fails when the whole interval is below; unless something stood in the way of a fair test.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import pandas as pd

from captionlab.metrics.bootstrap import Estimate

INCONCLUSIVE, NOT_TESTED = "inconclusive", "not tested"
OF_CLAIMS = ("reproduced", "contradicted")
OF_FINDINGS = ("holds", "reversed")
NO_DIFFERENCE = 1e-6  # BLEU's guards against zero give up to this much.


@dataclass
class Statement:
    """Each of the last three is a reason to call it not tested, or is empty."""

    text: str
    source: str
    test: str
    difference: Estimate
    remarks: tuple[str, ...] = ()
    unfair: str = ""  # Whatever the difference is.
    if_positive: str = ""  # Why it was bound to be positive. One that is not has shown that it could fail.
    if_zero: str = "the two score the same on every image, so the test has nothing to tell them apart by"

    @property
    def why_not_tested(self) -> str:
        if self.unfair:
            return self.unfair
        if abs(self.difference.resampled).max() < NO_DIFFERENCE:
            return self.if_zero
        return self.if_positive if self.difference.low > 0 else ""

    def verdict(self, words: tuple[str, str] = OF_CLAIMS) -> str:
        """`words` are those for a statement that holds, and for one that fails."""
        if self.why_not_tested:
            return NOT_TESTED
        return words[0] if self.difference.low > 0 else words[1] if self.difference.high < 0 else INCONCLUSIVE

    @property
    def evidence(self) -> str:
        d, reason = self.difference, self.why_not_tested
        seeds = f" over {len(d.runs)} seeds" if len(d.runs) > 1 else " with one seed"
        measured = f"{self.test}: {d.value:+.3f} [{d.low:+.3f}, {d.high:+.3f}]{seeds}"
        return "; ".join(filter(None, [measured, reason and f"not tested, since {reason}", *self.remarks]))


def verdict_table(statements: Iterable[Statement], key: str, words: tuple[str, str]) -> pd.DataFrame:
    """`key` names the first column."""
    rows = [
        (own.text, own.verdict(words), own.evidence, own.test)
        + (own.difference.value, own.difference.low, own.difference.high, len(own.difference.runs))
        + (own.why_not_tested, own.source)
        for own in statements
    ]
    columns = [key, "verdict", "evidence", "test", "difference", "low", "high", "seeds", "reason", "source"]
    return pd.DataFrame(rows, columns=columns)
