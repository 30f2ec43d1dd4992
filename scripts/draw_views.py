#!/usr/bin/env python3
"""Draws the output of examples/gallery.cpp as the SVG picture of docs/views.md."""

import argparse
import json
import math
import subprocess
import sys
from collections.abc import Iterator
from html import escape
from pathlib import Path

CELL, PANEL_WIDTH, PANEL_HEIGHT, PANELS_ACROSS = 19, 280, 130, 3
STYLE = "text{font:11px monospace;text-anchor:middle}.call{text-anchor:start}use{stroke:#fff}"


def colour(value: int | None) -> str:
    """An element of the 3 by 4 parent keeps its colour wherever it goes: a hue for its row, a shade for its column."""
    if not value:
        return "#ddd"
    row, column = divmod(value - 1, 4)
    return f"hsl({(30, 130, 215)[row]},70%,{90 - 9 * column}%)"


def cells(shape: list[int], elements: list[int | None]) -> Iterator[str]:
    """The planes of a rank-3 view stand side by side."""
    rows, columns = [1, *shape][-2:]
    for position, value in enumerate(elements):
        plane, within = divmod(position, rows * columns)
        row, column = divmod(within, columns)
        x, y = (plane * columns + column) * CELL + 8 * plane, row * CELL + 6
        yield f'<use href="#c" x="{x}" y="{y}" fill="{colour(value)}"/>'
        yield f'<text x="{x + CELL / 2}" y="{y + 13}">{"?" if value is None else value}</text>'


def picture(gallery: str) -> str:
    views = [json.loads(line) for line in gallery.splitlines()]
    width, height = PANELS_ACROSS * PANEL_WIDTH + 20, math.ceil(len(views) / PANELS_ACROSS) * PANEL_HEIGHT
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}"><style>{STYLE}</style>',
        f'<defs><rect id="c" width="{CELL}" height="{CELL}"/></defs><rect width="100%" height="100%" fill="#fff"/>',
    ]
    for position, view in enumerate(views):
        row, column = divmod(position, PANELS_ACROSS)
        lines.append(
            f'<g transform="translate({column * PANEL_WIDTH + 10},{row * PANEL_HEIGHT + 20})">'
            f'<text class="call">{escape(view["call"])}</text>{"".join(cells(view["shape"], view["elements"]))}</g>'
        )
    return "\n".join([*lines, "</svg>\n"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("gallery", type=Path, help="the built example")
    parser.add_argument("picture", type=Path)
    parser.add_argument("--check", action="store_true", help="write nothing, and fail if the picture is out of date")
    arguments = parser.parse_args()

    drawn = picture(subprocess.check_output([arguments.gallery.resolve()], text=True))
    if not arguments.check:
        arguments.picture.write_text(drawn)
    elif arguments.picture.read_text() != drawn:
        sys.exit(f"{arguments.picture} is not what the library gives: run {sys.argv[0]} without --check")


if __name__ == "__main__":
    main()
