"""The papers' own figures, on the scorers' scales: Tables 2 and 5 of Matsui et al., Table 1 of Hirano and Kobayashi."""

from pathlib import Path

import pandas as pd


def published(table: str) -> pd.DataFrame:
    figures = pd.read_csv(Path(__file__).with_suffix(".csv"))
    return figures[figures["table"] == table]
