"""Turns timings into a table and a plot of shares of a copy."""

import importlib
import statistics
from pathlib import Path

Timings = dict[str, dict[str, float]]  # microseconds by case, then by contestant


def shares(timings: Timings) -> Timings:
    """The copy's time over each contestant's, in percent. "best peer" takes the fastest other library for each case."""
    result = {}
    for case, times in timings.items():
        row = {name: 100 * times["copy"] / time for name, time in times.items() if name != "copy"}
        peers = [share for name, share in row.items() if not name.startswith("viewfuse")]
        result[case] = row | ({"best peer": max(peers)} if len(peers) > 1 else {})
    return result


def columns(rows: Timings) -> dict[str, list[float]]:
    names = dict.fromkeys(name for row in rows.values() for name in row)
    return {name: [row[name] for row in rows.values() if name in row] for name in names}


def table(title: str, timings: Timings) -> str:
    rows = shares(timings)
    by_contestant = columns(rows)
    lines = [[title, "copy, µs", *by_contestant], ["---"] * (len(by_contestant) + 2)]
    for case, row in rows.items():
        lines.append(
            [case, f"{timings[case]['copy']:.1f}", *(f"{row[n]:.0f}%" if n in row else "" for n in by_contestant)]
        )
    lines.append(["geometric mean", "", *(f"{statistics.geometric_mean(v):.1f}%" for v in by_contestant.values())])
    lines.append(["worst", "", *(f"{min(values):.0f}%" for values in by_contestant.values())])
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def plot(lists: dict[str, Timings], path: Path) -> None:
    """One panel a list: a bar for each contestant's geometric mean, and a dot for each case."""
    pyplot = importlib.import_module("matplotlib.pyplot")
    figure, panels = pyplot.subplots(
        1, len(lists), figsize=(1.2 + 3.4 * len(lists), 2.8), squeeze=False, sharey=True, layout="constrained"
    )
    for panel, (title, timings) in zip(panels[0], lists.items(), strict=True):
        for name, values in columns(shares(timings)).items():
            if name.startswith("viewfuse-") or name == "best peer":
                continue
            mean = statistics.geometric_mean(values)
            panel.barh(name, mean, color="#4c9be8" if name == "viewfuse" else "#cccccc")
            panel.plot(values, [name] * len(values), ".", color="#333333", markersize=3)
            panel.annotate(f"{mean:.0f}%", (1.01, name), xycoords=("axes fraction", "data"), va="center")
        panel.set(title=title, xlabel="% of a plain copy's speed", xlim=(0, None))
        panel.spines[["top", "right"]].set_visible(False)
    panels[0][0].invert_yaxis()
    figure.savefig(path, dpi=110)
