"""Published figures, on the scorers' scales: Tables 2 and 5 of Matsui et al., Table 1 of Hirano and Kobayashi, and
results on UCM-Captions.
"""

from pathlib import Path

import pandas as pd

UCM_SOURCES = (
    "Published rows are on UCM-Captions: PCSFTr and BITA from Table 5 of Electronics 2024, 13, 3605, and the others "
    "from Table 1 of Remote Sensing 2022, 14, 2939. Only the second is known to use the public split, and higher "
    "figures may exist."
)


def published(table: str) -> pd.DataFrame:
    figures = pd.read_csv(Path(__file__).with_suffix(".csv"))
    return figures[figures["table"] == table]
