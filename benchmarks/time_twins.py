"""Times the twins of some jobs on the inputs that those saved, and compares every element of their results.

Usage: time_twins.py torch|torch.compile cpu|cuda FOLDER JOB...
"""

import functools
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
import peers
import torch
import twins
from twins import Tensor

CALLS_A_GRAPH = 10


def load(path: Path, device: str) -> Tensor:
    saved = torch.from_numpy(np.load(path)).to(device)
    return saved.view(torch.bfloat16) if saved.dtype == torch.int16 else saved


def compare(name: str, found: Tensor, expected: Tensor) -> None:
    """Some jobs round floats to bytes, which may then differ by one."""
    rounds = name in ("nv12_to_planar_rgb", "resize_bilinear_rgb_u8", "rgb_to_grey_u8")
    tolerance = {torch.bfloat16: 1e-2, torch.float32: 1e-4, torch.complex64: 1e-4}.get(expected.dtype, 0)
    torch.testing.assert_close(
        found, expected, rtol=tolerance, atol=1 if rounds else tolerance, msg=lambda text: f"{name}: {text}"
    )


def microseconds(call: Callable[[], Tensor], device: str) -> float:
    """On a GPU a graph is replayed, which leaves out Python's own time."""
    if device == "cpu":
        return peers.microseconds(call, lambda _: None)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(CALLS_A_GRAPH):
            call()
    graph.replay()
    return peers.microseconds(graph.replay, lambda _: torch.cuda.synchronize()) / CALLS_A_GRAPH


def main(peer: str, device: str, folder: str, *names: str) -> None:
    torch.backends.cudnn.allow_tf32 = False
    for name in names:
        twin = getattr(twins, name)
        if peer == "torch.compile":
            twin = torch.compile(twin, dynamic=False, mode="max-autotune-no-cudagraphs")
        call = functools.partial(twin, *(load(path, device) for path in sorted(Path(folder).glob(f"{name}.?.npy"))))
        compare(name, load(Path(folder, f"{name}.out.npy"), device), call())
        print(f"{name}\t{peer}\t{microseconds(call, device):.3f}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
