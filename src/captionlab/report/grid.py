"""A table for people, as Markdown or LaTeX; and a tidy one as CSV. In each, text stays text."""

import re
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from captionlab.files import write_text

LATEX = {c: f"\\{c}" for c in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "±": r"$\pm$",
    "×": r"$\times$",
}


def _markdown(text: str) -> str:
    return re.sub(r"([\\`*|<>&~$]|(?<![^\W_])_|_(?![^\W_])|\](?=[(\[]))", r"\\\1", " ".join(text.split()))


def _latex(text: str) -> str:
    """pdfLaTeX stops at characters beyond Latin-1 letters, so those are shown by code point."""
    plain = " ".join(text.split())
    return "".join(
        LATEX.get(c, c if " " <= c <= "~" or (c.isalpha() and c <= "ÿ") else f"(U+{ord(c):04X})") for c in plain
    )


@dataclass
class Grid:
    """A line break in a cell parts a value from its interval. `prose` marks columns of running text."""

    title: str
    header: list[str]
    rows: list[list[str]]
    notes: list[str] = field(default_factory=list)
    prose: tuple[int, ...] = ()

    def markdown(self) -> str:
        lines = ["| " + " | ".join(map(_markdown, row)) + " |" for row in (self.header, *self.rows)]
        table = "\n".join([lines[0], "|" + "---|" * len(self.header), *lines[1:]])
        return "\n\n".join([f"**{_markdown(self.title)}**", table, *map(_markdown, self.notes)]) + "\n"

    def latex(self) -> str:
        """Needs the packages booktabs and graphicx."""

        def cell(text: str) -> str:
            value, _, interval = text.partition("\n")
            return rf"\shortstack[l]{{{_latex(value)}\\\tiny {_latex(interval)}}}" if interval else _latex(value)

        columns = "".join("p{7cm}" if i in self.prose else "l" for i in range(len(self.header)))
        head, *body = (" & ".join(map(cell, row)) + r" \\" for row in (self.header, *self.rows))
        return "\n".join(
            [
                r"\begin{table}\centering",
                rf"\caption{{{_latex(self.title)}}}",
                r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
                rf"\begin{{tabular}}{{{columns}}}",
                *(r"\toprule", head, r"\midrule", *body, r"\bottomrule"),
                r"\end{tabular}}",
                rf"\par\smallskip\raggedright\footnotesize {' '.join(map(_latex, self.notes))}",
                "\\end{table}\n",
            ]
        )


def csv_text(table: pd.DataFrame, decimals: int | None = 6) -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    safe = table.map(lambda v: f"'{v}" if isinstance(v, str) and v.startswith(("=", "+", "-", "@")) else v)
    return str((safe if decimals is None else safe.round(decimals)).to_csv(index=False, lineterminator="\n"))


def write_tables(paths: list[Path], tables: dict[str, pd.DataFrame], grids: dict[str, Grid]) -> None:
    """Each path ends in a table's name and its form: `csv`, `md` or `tex`."""
    for path in paths:
        name, form = path.name.split(".")[-2:]
        text = (
            csv_text(tables[name]) if form == "csv" else grids[name].markdown() if form == "md" else grids[name].latex()
        )
        write_text(path, text)


def read_table(path: Path) -> pd.DataFrame:
    """A tidy CSV. Only an empty cell is missing: `null` and `NA` may be words or names."""
    return pd.read_csv(path, keep_default_na=False, na_values=[""])
