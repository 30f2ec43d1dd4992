#!/usr/bin/env python3
"""Times jobs from one large .npy file to another, beside a file copy, dask and numpy.memmap.

Each contestant is a process of its own, and its time ends when its result is on the disk.
"""

import argparse
import filecmp
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import run

HERE = Path(__file__).resolve().parent


def stencil(x: Any) -> Any:
    first, *rest = (np.roll(x, amount, axis) for axis in range(3) for amount in (1, -1))
    return sum(rest, first) - 6 * x


JOBS: dict[str, Callable[[Any], Any]] = {
    "roll": lambda x: np.roll(x, (101, -57, 33), (0, 1, 2)),
    "flip": lambda x: x[::-1, ::-1, ::-1],
    "stencil": stencil,
    "transpose_210": lambda x: x.transpose(2, 1, 0),
    "transpose_120": lambda x: x.transpose(1, 2, 0),
    "transpose_102": lambda x: x.transpose(1, 0, 2),
    "less_least_frame": lambda x: x - x.min(0),
}


def with_memmap(job: str, x: Any, result: Any) -> None:
    """NumPy would hold whole temporaries for the jobs that are no views, so those go a frame at a time."""
    frames = len(x)
    if job == "roll":
        for k in range(frames):
            result[k] = np.roll(x[(k - 101) % frames], (-57, 33), (0, 1))
    elif job == "stencil":
        for k in range(frames):
            rest = (np.roll(x[k], amount, axis) for axis in range(2) for amount in (1, -1))
            result[k] = sum(rest, x[k - 1] + x[(k + 1) % frames]) - 6 * x[k]
    elif job == "less_least_frame":
        np.subtract(x, x.min(0), out=result)
    else:
        result[...] = JOBS[job](x)


def run_peer(peer: str, job: str, source: str, destination: str) -> None:
    x = np.load(source, mmap_mode="r")
    result = np.lib.format.open_memmap(destination, "w+", x.dtype, x.shape)
    if peer == "dask":
        import dask.array

        dask.array.store(JOBS[job](dask.array.from_array(x, chunks="32MiB", name=False)), result, lock=False)
    else:
        with_memmap(job, x, result)
    result.flush()


def write_source(path: Path, side: int) -> None:
    x = np.lib.format.open_memmap(path, "w+", np.float32, (side, side, side))
    draws = np.random.default_rng(0)
    for frame in x:
        frame[...] = draws.random(frame.shape, np.float32)
    x.flush()


def measure(command: list[Any], source: Path, result: Path, options: argparse.Namespace) -> tuple[float, int] | None:
    """Seconds and peak megabytes, or None if it ran out of time."""
    result.unlink(missing_ok=True)
    os.sync()
    with source.open("rb") as file:
        if options.cold:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        else:
            subprocess.run(["cat"], stdin=file, stdout=subprocess.DEVNULL, check=True)
    start = time.monotonic()
    limited = ["timeout", str(options.patience), "time", "--format=%M", *command]
    ended = subprocess.run(limited, stderr=subprocess.PIPE, text=True)
    if ended.returncode == 124:
        return None
    if ended.returncode != 0:
        sys.exit(ended.stderr)
    with result.open("rb") as file:
        os.fsync(file.fileno())
    return time.monotonic() - start, int(ended.stderr.split()[-1]) // 1024


def compare(directory: Path, options: argparse.Namespace) -> None:
    source, ours, theirs = (directory / f"{name}.npy" for name in ("source", "ours", "theirs"))
    compiler = run.compiler(argparse.Namespace(device="cpu"))
    program = run.build(compiler, (HERE / "large_files.cpp").read_text(), directory)
    write_source(source, round((options.bytes / 4) ** (1 / 3)))
    print("job", "copy", "viewfuse", *options.peers, sep="\t")
    for job in options.jobs:
        cells = [measure(["cp", "--reflink=never", source, ours], source, ours, options)]
        cells.append(measure([program, job, source, ours, str(options.limit)], source, ours, options))
        for peer in options.peers:
            with ours.open("rb") as file:  # it would crowd the peer's files out of the cache
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
            cells.append(
                measure([sys.executable, __file__, "--as", peer, job, source, theirs], source, theirs, options)
            )
            if cells[-1] and not filecmp.cmp(ours, theirs, shallow=False):
                sys.exit(f"{job}: the result differs from that of {peer}")
            theirs.unlink()
        texts = (f"{cell[0]:.1f} s, {cell[1]} MB" if cell else f"over {options.patience} s" for cell in cells)
        print(job, *texts, sep="\t", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bytes", type=float, default=8e9, help="of the source; the disk needs three times as much")
    parser.add_argument("--limit", type=int, default=256 << 20, help="viewfuse's memory limit")
    parser.add_argument("--cold", action="store_true", help="drop the source from the page cache before each run")
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=list(JOBS))
    parser.add_argument("--peers", nargs="*", choices=["dask", "memmap"], default=["dask", "memmap"])
    parser.add_argument("--patience", type=int, default=120, help="seconds after which a contestant is stopped")
    parser.add_argument("--directory", type=Path, default=Path(), help="on the disk to be timed")
    parser.add_argument("--as", dest="as_peer", nargs=4, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.as_peer:
        run_peer(*options.as_peer)
    else:
        with tempfile.TemporaryDirectory(dir=options.directory) as directory:
            compare(Path(directory).resolve(), options)


if __name__ == "__main__":
    main()
