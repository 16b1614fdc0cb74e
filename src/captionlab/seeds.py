"""Seeds, without the seconds that importing torch takes."""

import hashlib
import random
import sys
from typing import Any

import numpy as np


def derive_seed(*labels: Any) -> int:
    """A seed of its own for each labelled piece of work, so that resumed work draws the same numbers."""
    return int.from_bytes(hashlib.sha256(repr(labels).encode()).digest()[:7])


def seed_everything(*labels: Any) -> None:
    """The global generators that a captioner may draw from, torch's if it is loaded."""
    random.seed(seed := derive_seed(*labels))
    np.random.seed(seed % 2**32)
    if torch := sys.modules.get("torch"):
        torch.manual_seed(seed)
