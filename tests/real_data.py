#!/usr/bin/env python3
"""Runs the demo on an MRI volume and a photograph, and compares its results with NumPy's, byte for byte.

real_data.py prepare DIRECTORY      saves the inputs; needs mricron-data, nibabel and scikit-image
real_data.py check DEMO DIRECTORY   checks every .npy file there, on the CPU and on the GPU; needs only NumPy
real_data.py all DEMO               does both in a temporary directory
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

MRI_VOLUME = "/usr/share/mricron/templates/ch2better.nii.gz"
MOST_BYTES_LOADED = 256 << 20
OTHER_DTYPES = ["?", "i1", ">i2", "u2", "i4", "u8", "f2", "f4", ">f8", ">c8", "c16"]


def prepare(directory):
    import nibabel
    import skimage.data

    directory.mkdir(parents=True, exist_ok=True)
    volume = np.asarray(nibabel.load(MRI_VOLUME).dataobj)
    assert np.isfortran(volume), "the volume is here to test column-major files"
    np.save(directory / "ch2better.npy", volume)

    photograph = skimage.data.astronaut()
    np.save(directory / "astronaut.npy", photograph)
    # Both ranks and orders of axes, at every element size, as NumPy itself writes them.
    for dtype in map(np.dtype, OTHER_DTYPES):
        np.save(directory / f"astronaut-green-{dtype.name}.npy", (photograph[:501, :, 1] // 2).astype(dtype).T)
        np.save(directory / f"astronaut-crop-{dtype.name}.npy", (photograph[:255, 100:333] // 2).astype(dtype))
    np.save(directory / "astronaut-row.npy", photograph[100, :, 0])
    np.save(directory / "astronaut-patches.npy", np.asfortranarray(photograph.reshape(16, 32, 8, 64, 3)))
    np.save(directory / "ch2better-large.npy", volume.astype(">f8"))


def shifted(x, shifts):
    padded = np.pad(x, [(max(s, 0), max(-s, 0)) for s in shifts])
    return padded[tuple(slice(max(-s, 0), max(-s, 0) + n) for s, n in zip(shifts, x.shape, strict=True))]


def chain(x):
    """The chain of examples/demo.cu."""
    shifts = [sign * (n // divisor) for n, sign, divisor in zip(x.shape, [1, -1] * 3, 8 << np.arange(6), strict=False)]
    axes = (1, 0, 2) if x.ndim == 3 and x.shape[2] <= 4 else np.roll(range(x.ndim), 1)
    return np.flip(shifted(x, shifts), 0)[::2].transpose(axes).astype(x.dtype.newbyteorder("="))


def outcome(demo, path, processor):
    environment = os.environ | ({"CUDA_VISIBLE_DEVICES": ""} if processor == "CPU" else {})
    with tempfile.TemporaryDirectory() as scratch:
        run = subprocess.run([demo, path], cwd=scratch, env=environment, stdout=subprocess.PIPE, text=True)
        if run.returncode != 0:
            return "FAILED"
        if processor == "GPU" and "Collected on the GPU" not in run.stdout:
            return "SKIPPED"
        actual = np.load(Path(scratch, f"{path.stem}-collected.npy"))
    expected = chain(np.load(path))
    same = (actual.dtype, actual.shape, actual.tobytes()) == (expected.dtype, expected.shape, expected.tobytes())
    is_loaded = path.stat().st_size < MOST_BYTES_LOADED
    return "OK" if same and (f"Collected on the {processor}" in run.stdout) == is_loaded else "FAILED"


def check(demo, directory):
    paths = sorted(directory.resolve().glob("*.npy"))
    if not paths:
        sys.exit(f"{directory} has no .npy file")
    failures = 0
    for path in paths:
        for processor in ("CPU", "GPU"):
            start = time.monotonic()
            result = outcome(demo.resolve(), path, processor)
            # GoogleTest's format, so that each case is counted.
            print(f"[ {result:>8} ] {path.stem} on the {processor} ({1e3 * (time.monotonic() - start):.0f} ms)")
            failures += result == "FAILED"
    if failures:
        sys.exit(f"{failures} results differ from NumPy's")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(dest="command", required=True)
    for name, operands in {"prepare": ["directory"], "check": ["demo", "directory"], "all": ["demo"]}.items():
        command = commands.add_parser(name)
        for operand in operands:
            command.add_argument(operand, type=Path)
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        directory = Path(scratch) if arguments.command == "all" else arguments.directory
        if arguments.command != "check":
            prepare(directory)
        if arguments.command != "prepare":
            check(arguments.demo, directory)


if __name__ == "__main__":
    main()
