"""Times one Python library on workloads, each checked against NumPy's meaning of it first.

Usage: peers.py PEER cpu|cuda < workloads
"""

import functools
import importlib
import os
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import workloads

DTYPES = {"u8": "uint8", "i16": "int16", "f16": "float16", "f32": "float32", "f64": "float64", "c64": "complex64"}
MODULES = {"numpy": "numpy", "cupy": "cupy", "jax": "jax", "torch": "torch", "torch.compile": "torch"}

Array = Any
Function = Callable[[Array], Array]


def evaluator(expression: str, operations: dict[str, Any]) -> Function:
    # translate.py has already refused whatever is not in the format.
    function: Function = eval(f"lambda x: {expression}", operations)
    return function


def roll_with(roll: Callable[..., Array]) -> Callable[..., Array]:
    def circshift(x: Array, amounts: tuple[int, ...]) -> Array:
        axes = tuple(axis for axis, amount in enumerate(amounts) if amount)
        return roll(x, tuple(amounts[axis] for axis in axes), axes) if axes else x

    return circshift


def numpy_operations(xp: Any) -> dict[str, Any]:
    def shift(x: Array, amounts: tuple[int, ...]) -> Array:
        kept = tuple(slice(-a, None) if a <= 0 else slice(-a) for a in amounts)
        return xp.pad(x[kept], [(a, 0) if a > 0 else (0, -a) for a in amounts])

    return {
        "shift": shift,
        "circshift": roll_with(xp.roll),
        "reverse": xp.flip,
        "permute": xp.transpose,
        "pad": lambda x, widths, mode: xp.pad(x, [(width, width) for width in widths], mode),
        "cast": lambda x, element: x.astype(DTYPES[element]),
    }


def torch_operations(torch: Any) -> dict[str, Any]:
    def pad(x: Array, widths: tuple[int, ...], mode: str) -> Array:
        sides = [width for width in widths[::-1] for _ in range(2)]
        # PyTorch wants one or two leading axes that are not padded.
        while sides[-2:] == [0, 0]:
            sides = sides[:-2]
        return torch.nn.functional.pad(
            x if widths[0] == 0 else x[None], sides, {"edge": "replicate", "wrap": "circular"}.get(mode, mode)
        ).squeeze(0)

    return {
        "shift": lambda x, amounts: torch.constant_pad_nd(x, [sign * a for a in amounts[::-1] for sign in (1, -1)]),
        "circshift": roll_with(torch.roll),
        "reverse": torch.flip,
        "permute": torch.permute,
        "pad": pad,
        "cast": lambda x, element: x.to(getattr(torch, DTYPES[element])),
    }


@dataclass(frozen=True)
class Contestant:
    run: Function
    adopt: Function  # from an array of the reference library
    wait: Callable[[Array], object]


def contestant(peer: str, expression: str, reference: Any) -> Contestant:
    library = importlib.import_module(MODULES[peer])
    if peer == "jax":
        jitted = library.jit(evaluator(expression, numpy_operations(library.numpy)))
        return Contestant(jitted, library.numpy.from_dlpack, library.block_until_ready)

    def wait(_: Array) -> None:
        if reference.__name__ == "cupy":
            reference.cuda.Device().synchronize()

    if peer in ("numpy", "cupy"):
        lazy = evaluator(expression, numpy_operations(library))
        return Contestant(lambda x: library.ascontiguousarray(lazy(x)), lambda x: x, wait)
    eager = evaluator(expression, torch_operations(library))

    def run(x: Array) -> Array:
        return eager(x).contiguous()

    if peer == "torch":
        return Contestant(run, library.from_dlpack, wait)
    library.compiler.reset()
    return Contestant(library.compile(run, dynamic=False, mode="max-autotune-no-cudagraphs"), library.from_dlpack, wait)


def microseconds(call: Callable[[], Array], wait: Callable[[Array], object]) -> float:
    def batch(calls: int) -> float:
        start = time.perf_counter()
        for _ in range(calls):
            result = call()
        wait(result)
        return (time.perf_counter() - start) * 1e6 / calls

    once = batch(1)
    if once > 3e5:  # too slow to repeat
        return once
    return statistics.median(batch(max(1, int(4000 / once))) for _ in range(7 if once < 5e4 else 3))


def main(peer: str, device: str) -> None:
    os.environ.update(JAX_ENABLE_X64="1", JAX_PLATFORMS=device, XLA_PYTHON_CLIENT_PREALLOCATE="false")
    reference = importlib.import_module("cupy" if device == "cuda" else "numpy")
    for w in map(workloads.parse_line, sys.stdin):
        x = reference.random.default_rng(0).integers(0, 255, w.shape, dtype="uint8").astype(DTYPES[w.element])
        entrant = contestant(peer, w.expression, reference)
        entrant.wait(None)
        call = functools.partial(entrant.run, entrant.adopt(x))
        result = call()
        entrant.wait(result)
        if not reference.array_equal(
            reference.from_dlpack(result), evaluator(w.expression, numpy_operations(reference))(x)
        ):
            raise SystemExit(f"{w.name}: {peer} gives another result than the reference")
        print(f"{w.name}\t{peer}\t{microseconds(call, entrant.wait):.3f}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
