#!/usr/bin/env python3
"""Refits tile_cost_weights, in detail/gpu/tuning.hpp, to timings of random chains on this GPU, and prints them."""

import argparse
import os
import re
import subprocess
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import run
import workloads
from numpy.typing import NDArray

Numbers = NDArray[np.float64]
TUNING = run.HERE.parent / "include/viewfuse/detail/gpu/tuning.hpp"
# How firmly each weight is held at its present value, against squared errors in shares of a copy's time.
STIFFNESS = 0.02


def present_weights() -> dict[str, float]:
    fields = TUNING.read_text().split("struct tile_cost_weights")[1].split("};")[0]
    return {name: float(value.replace("'", "")) for name, value in re.findall(r"double (\w+) = ([^;]+);", fields)}


def parse(output: str) -> list[Numbers]:
    """For each chain, a row for each tile: its time, and then its features."""
    rows: dict[str, list[list[float]]] = defaultdict(list)
    for line in output.splitlines():
        case, *numbers = line.split("\t")
        rows[case].append([float(number) for number in numbers])
    return [np.array(tiles) for tiles in rows.values()]


def fit(chains: list[Numbers], weights: Numbers) -> Numbers:
    """Only differences among the tiles of one chain decide a choice, so each chain's mean is taken out."""
    centred = np.concatenate([tiles - tiles.mean(axis=0) for tiles in chains])
    times, terms = centred[:, 0], centred[:, 1:] * weights
    holding = STIFFNESS * np.eye(len(weights))
    factors = np.linalg.solve(terms.T @ terms + holding, terms.T @ times + STIFFNESS)
    return np.asarray(weights * np.maximum(factors, 0))


def share_of_best(chains: list[Numbers], weights: Numbers) -> float:
    """The speed of the tiles that some weights choose, over that of the fastest that were timed."""
    shares = [tiles[:, 0].min() / tiles[np.argmin(tiles[:, 1:] @ weights), 0] for tiles in chains]
    return float(np.exp(np.log(shares).mean()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draw", nargs=2, type=int, default=(1, 160), metavar=("SEED", "COUNT"))
    parser.add_argument("--arch", default="native", help="for nvcc")
    parser.add_argument("--out", type=Path, default=run.HERE.parent / "build-benchmarks")
    options = parser.parse_args()
    options.device = "cuda"
    options.out.mkdir(parents=True, exist_ok=True)

    sources = run.sources(workloads.draw(options.draw[0], options.draw[1], 360e6), "tiles")
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        programs = list(pool.map(lambda text: run.build(run.compiler(options), text, options.out), sources))
    chains = parse("".join(subprocess.check_output([program], text=True) for program in programs))

    names, values = zip(*present_weights().items(), strict=True)
    present = np.array(values)
    held_out = chains[::2]
    before, after = (share_of_best(held_out, weights) for weights in (present, fit(chains[1::2], present)))
    print(f"// On half of {len(chains)} chains: {before:.1%} of the best tiles now, {after:.1%} if fitted to the rest.")
    for name, weight in zip(names, fit(chains, present), strict=True):
        print(f"double {name} = {weight:.4g};")


if __name__ == "__main__":
    main()
