"""Tables of text, for the terminal and for Markdown."""

import re
from typing import NamedTuple


class TextTable(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]

    def plain(self) -> str:
        widths = [max(map(len, column)) for column in zip(self.header, *self.rows, strict=True)]
        lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in (self.header, *self.rows)]
        return "\n".join([self.title, *lines])

    def markdown(self) -> str:
        rows = [
            [*map(as_markdown, self.header)],
            ["---"] * len(self.header),
            *([*map(as_markdown, r)] for r in self.rows),
        ]
        return "\n".join([f"## {as_markdown(self.title)}", "", *(f"| {' | '.join(row)} |" for row in rows)])


def as_markdown(text: str) -> str:
    """Text that stays text: no tag, link, emphasis or cell border."""
    text = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return re.sub(r"[\\`*|~]|(?<=\])[(\[]|\b_|_\b", r"\\\g<0>", " ".join(text.split()))
