#!/usr/bin/env python3
"""Passes a tensor to dlpack_module.cu and takes its result back, with no copy either way."""

import argparse
import ctypes
import sys
from ctypes import c_bool, c_char_p, c_void_p, py_object
from pathlib import Path
from typing import Any

import numpy as np

# Python's DLPack protocol wraps the pointer in a capsule, which its consumer renames.
FRESH, USED = b"dltensor_versioned", b"used_dltensor_versioned"
new_capsule = ctypes.PYFUNCTYPE(py_object, c_void_p, c_char_p, c_void_p)(("PyCapsule_New", ctypes.pythonapi))
pointer_in = ctypes.PYFUNCTYPE(c_void_p, py_object, c_char_p)(("PyCapsule_GetPointer", ctypes.pythonapi))
rename = ctypes.PYFUNCTYPE(ctypes.c_int, py_object, c_char_p)(("PyCapsule_SetName", ctypes.pythonapi))

LEGACY_STREAM = 1  # where PyTorch and CuPy work by default


class Result:
    """A tensor of the module's, to be given once to a framework's `from_dlpack`."""

    def __init__(self, pointer: int, device: tuple[int, int]) -> None:
        self.pointers, self.device = [pointer], device

    def __dlpack_device__(self) -> tuple[int, int]:
        return self.device

    def __dlpack__(self, **_: object) -> Any:
        return new_capsule(self.pointers.pop(), FRESH, None)


def roll_and_turn(module: ctypes.PyDLL, tensor: Any) -> Any:
    device = tensor.__dlpack_device__()
    on_gpu = device[0] == 2
    capsule = tensor.__dlpack__(stream=LEGACY_STREAM if on_gpu else None, max_version=(1, 0))
    given = pointer_in(capsule, FRESH)
    rename(capsule, USED)

    error = c_char_p()
    module.roll_and_turn.restype = c_void_p
    result = module.roll_and_turn(c_void_p(given), c_bool(on_gpu), c_void_p(LEGACY_STREAM), ctypes.byref(error))
    if error.value is not None:
        raise ValueError(error.value.decode())
    return Result(result, device)


def through_numpy(module: ctypes.PyDLL, x: Any) -> Any:
    references = sys.getrefcount(x)
    result = np.from_dlpack(roll_and_turn(module, x[::2, ::-1]))
    assert sys.getrefcount(x) == references, "the module has not let go of its input"
    return result


def through_cupy(module: ctypes.PyDLL, x: Any) -> Any:
    import cupy

    return cupy.from_dlpack(roll_and_turn(module, cupy.asarray(x)[::2, ::-1])).get()


def through_torch(module: ctypes.PyDLL, x: Any) -> Any:
    import torch

    return torch.from_dlpack(roll_and_turn(module, torch.tensor(x, device="cuda").flip(1)[::2])).cpu().numpy()


def main() -> None:
    frameworks = {"numpy": through_numpy, "cupy": through_cupy, "torch": through_torch}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("module", type=Path, help="the built libdlpack_module.so")
    parser.add_argument("frameworks", nargs="+", choices=frameworks, help="cupy and torch run on the GPU")
    arguments = parser.parse_args()

    module = ctypes.PyDLL(str(arguments.module.resolve()))
    x = np.random.default_rng(0).random((2001, 1003), np.float32)
    expected = np.rot90(np.roll(x[::2, ::-1], 1, axis=1))
    for name in arguments.frameworks:
        np.testing.assert_array_equal(frameworks[name](module, x), expected, strict=True)
        print(f"The result in {name} is right")


if __name__ == "__main__":
    main()
