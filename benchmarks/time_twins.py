"""Times the twins of some jobs on the inputs that those saved, and compares every element of their results.

Usage: time_twins.py numpy|opencv|torch|torch.compile cpu|cuda FOLDER JOB...
"""

import functools
import importlib
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import peers

Array = Any
CALLS_A_GRAPH = 10
ROUNDED_TO_BYTES = ("nv12_to_planar_rgb", "resize_bilinear_rgb_u8", "rgb_to_grey_u8")
ROUNDED_BY_OPENCV = ("bayer_bilinear", "box5x5_rgb_u8")  # where the job truncates


def load(path: Path, peer: str, device: str) -> Array:
    """A job saves bfloat16 as int16."""
    saved = np.load(path)
    if not peer.startswith("torch"):
        return saved.view(importlib.import_module("ml_dtypes").bfloat16) if saved.dtype == np.int16 else saved
    torch = importlib.import_module("torch")
    tensor = torch.from_numpy(saved).to(device)
    return tensor.view(torch.bfloat16) if saved.dtype == np.int16 else tensor


def comparable(x: Array) -> Array:
    """As an array of one of NumPy's own types."""
    if "bfloat16" in str(x.dtype):
        x = x.astype(np.float32) if isinstance(x, np.ndarray) else x.float()
    return x if isinstance(x, np.ndarray) else x.cpu().numpy()


def compare(name: str, peer: str, found: Array, expected: Array) -> None:
    tolerance = 1e-2 if "bfloat16" in str(found.dtype) else 0 if "int" in str(found.dtype) else 1e-4
    is_rounded = name in ROUNDED_TO_BYTES or (peer == "opencv" and name in ROUNDED_BY_OPENCV)
    if found.dtype != expected.dtype or found.shape != expected.shape:
        raise SystemExit(f"{name}: {peer} gives {expected.dtype} {expected.shape}, not {found.dtype} {found.shape}")
    if not np.allclose(comparable(found), comparable(expected), rtol=tolerance, atol=1 if is_rounded else tolerance):
        raise SystemExit(f"{name}: {peer} gives other elements")


def microseconds(call: Callable[[], Array], device: str) -> float:
    """On a GPU a graph is replayed, which leaves out Python's own time."""
    if device == "cpu":
        return peers.microseconds(call, lambda _: None)
    cuda = importlib.import_module("torch").cuda
    graph = cuda.CUDAGraph()
    with cuda.graph(graph):
        for _ in range(CALLS_A_GRAPH):
            call()
    graph.replay()
    return peers.microseconds(graph.replay, lambda _: cuda.synchronize()) / CALLS_A_GRAPH


def main(peer: str, device: str, folder: str, *names: str) -> None:
    twins = importlib.import_module(peer.removesuffix(".compile") + "_twins")
    for name in names:
        if not peer.startswith("torch") and not hasattr(twins, name):
            continue
        twin = getattr(twins, name)
        if peer == "torch.compile":
            twin = twins.torch.compile(twin, dynamic=False, mode="max-autotune-no-cudagraphs")
        inputs = (load(path, peer, device) for path in sorted(Path(folder).glob(f"{name}.?.npy")))
        call = functools.partial(twin, *inputs)
        compare(name, peer, load(Path(folder, f"{name}.out.npy"), peer, device), call())
        print(f"{name}\t{peer}\t{microseconds(call, device):.3f}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
