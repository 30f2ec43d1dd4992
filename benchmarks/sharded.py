#!/usr/bin/env python3
"""Times jobs on a cube of floats over two MPI ranks, beside a raw exchange, mpi4py-fft and Heat, in milliseconds."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import run

HERE = Path(__file__).resolve().parent


def time_peers(side: int) -> None:
    import heat
    from mpi4py import MPI
    from mpi4py_fft import DistArray

    def report(job: str, peer: str, work: Callable[[], object]) -> None:
        times = []
        for _ in range(5):
            MPI.COMM_WORLD.Barrier()
            start = MPI.Wtime()
            work()
            MPI.COMM_WORLD.Barrier()
            times.append(MPI.Wtime() - start)
        if MPI.COMM_WORLD.rank == 0:
            print(job, peer, f"{statistics.median(times) * 1e3:.2f}", sep="\t", flush=True)

    pencil = DistArray((side,) * 3, subcomm=(0, 1, 1), dtype="f", alignment=1, val=1)
    result = pencil.redistribute(0)
    transfer = pencil.get_pencil_and_transfer(0)[1]
    report("redistribute", "mpi4py-fft", lambda: transfer.forward(pencil, result))

    a = heat.ones((side,) * 3, split=0)
    report("redistribute", "Heat", lambda: heat.resplit(a, 1))
    report("roll", "Heat", lambda: heat.roll(a, (7, 5, 3), (0, 1, 2)))
    report("flip", "Heat", lambda: heat.flip(a))
    report("chain", "Heat", lambda: heat.flip(heat.roll(a, (7, 5, 3), (0, 1, 2)), 1).transpose((2, 0, 1)).resplit(0))
    report("stencil", "Heat", lambda: sum(heat.roll(a, amount, axis) for axis in range(3) for amount in (1, -1)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--side", type=int, default=400, help="of the cube; an even number")
    parser.add_argument("--as-peers", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.as_peers:
        time_peers(options.side)
        return
    os.environ |= {"OMP_NUM_THREADS": "1", "CXX": "mpicxx"}
    with tempfile.TemporaryDirectory() as directory:
        compiler = run.compiler(argparse.Namespace(device="cpu"))
        program = run.build(compiler, (HERE / "sharded.cpp").read_text(), Path(directory))
        subprocess.run(["mpirun", "-n", "2", program, str(options.side)], check=True)
    subprocess.run(["mpirun", "-n", "2", sys.executable, __file__, "--as-peers", f"--side={options.side}"], check=True)


if __name__ == "__main__":
    main()
