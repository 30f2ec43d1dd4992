#!/usr/bin/env python3
"""Runs the four applications of examples/, and compares their results with NumPy's."""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

SKIPPED = 77


class SkippedError(Exception):
    pass


def run(program, inputs, output_count=1):
    with tempfile.TemporaryDirectory() as scratch:
        paths = [Path(scratch, f"{k}.npy") for k in range(len(inputs) + output_count)]
        for path, array in zip(paths, inputs, strict=False):
            np.save(path, array)
        finished = subprocess.run([program, *paths])
        if finished.returncode == SKIPPED:
            raise SkippedError
        finished.check_returncode()
        return [np.load(path) for path in paths[len(inputs) :]]


def assert_close(actual, expected, tolerance):
    np.testing.assert_allclose(actual, expected.astype(actual.dtype), rtol=0, atol=tolerance, strict=True)


def sample_picture(height=255, width=290):
    """RGB in [0, 1], with flat parts, edges and ever finer rings. It has no symmetry, and odd extents."""
    y, x = np.mgrid[:height, :width] / 256
    card = np.stack([0.2 + 0.3 * x, 0.3 + 0.3 * y, 0.7 - 0.3 * x], axis=-1)
    radius = np.hypot(y - 0.66, x - 0.74)
    card[radius < 0.24] = (0.5 + 0.4 * np.cos(1000 * radius**2))[radius < 0.24, None]
    for top, bottom, right in [(0.15, 0.75, 0.3), (0.15, 0.25, 0.6), (0.38, 0.48, 0.5)]:
        card[(y > top) & (y < bottom) & (x > 0.2) & (x < right)] = (1, 0.85, 0.3)
    return card


# Each comparison returns its pictures, in [0, 1].


def fourier_filter(program):
    drift = np.array([[0, 0], [9, -14], [-20, 31]], np.int32)
    frames = np.stack([np.roll(sample_picture().mean(-1), d, (0, 1)) for d in drift]).astype(np.float32)
    (actual,) = run(program, [frames, drift])

    def centred(transform, x):
        return np.fft.fftshift(transform(np.fft.ifftshift(x, (1, 2)), norm="forward"), (1, 2))

    aligned = np.stack([np.roll(frame, -d, (0, 1)) for frame, d in zip(frames, drift, strict=True)])
    height, width = frames.shape[1:]
    a, b = height // 4, width // 4
    y, x = np.ogrid[-a : height // 2 - a, -b : width // 2 - b]
    cropped = centred(np.fft.fft2, aligned)[:, height // 2 + y, width // 2 + x]
    assert_close(actual, centred(np.fft.ifft2, cropped * ((y * b) ** 2 + (x * a) ** 2 < (a * b) ** 2)).real, 1e-5)
    return [frames.mean(0), actual.mean(0)]


def lattice_boltzmann(program):
    directions = np.array([(0, 0), (0, 1), (1, 0), (0, -1), (-1, 0), (1, 1), (1, -1), (-1, -1), (-1, 1)])
    weights = np.array([4 / 9] + 4 * [1 / 9] + 4 * [1 / 36])[:, None, None]

    def velocity(f):
        return np.tensordot(directions.T, f, 1) / f.sum(0)

    def equilibrium(density, u):
        along = np.tensordot(directions, u, 1)
        return weights * density * (1 + 3 * along + 4.5 * along**2 - 1.5 * (u**2).sum(0))

    def vorticity(f):
        uy, ux = velocity(f)
        return 0.5 + 25 * (np.gradient(uy, axis=1) - np.gradient(ux, axis=0))

    # Two shear layers, which roll up into vortices.
    y, x = np.mgrid[0:1:96j, 0:1:100j]
    u = 0.1 * np.stack([0.05 * np.sin(2 * np.pi * x), np.tanh(30 * (0.25 - abs(y - 0.5)))])
    f = start = equilibrium(1, u).astype(np.float32)
    (actual,) = run(program, [start])

    for _ in range(1000):
        f = np.stack([np.roll(plane, c, (0, 1)) for plane, c in zip(f, directions, strict=True)])
        f = f + 1.9 * (equilibrium(f.sum(0), velocity(f)) - f)
    assert_close(actual, f, 5e-5)
    return [vorticity(start), vorticity(actual)]


def total_variation(program):
    grey = sample_picture().mean(-1)
    noisy = (grey + np.random.default_rng(0).normal(0, 0.08, grey.shape)).astype(np.float32)
    (actual,) = run(program, [noisy])

    u, p, change = noisy, np.zeros((2, *noisy.shape)), np.inf
    while change > 1e-4:
        gradient = np.stack([np.diff(u, axis=0, append=u[-1:]), np.diff(u, axis=1, append=u[:, -1:])])
        p = (p + 0.25 * gradient) / (1 + 0.25 / 0.1 * np.hypot(*gradient))
        previous, u = u, noisy + np.diff(p[0], axis=0, prepend=0) + np.diff(p[1], axis=1, prepend=0)
        change = np.sqrt(np.mean((u - previous) ** 2))
    assert_close(actual, u, 1e-5)
    return [noisy, actual]


def vision_pipeline(program):
    batch = np.rint(255 * np.stack([sample_picture(), 1 - sample_picture()])).astype(np.uint8)
    tensor, windows = run(program, [batch], output_count=2)

    mean, deviation = np.float32([123.675, 116.28, 103.53]), np.float32([58.395, 57.12, 57.375])
    top, left = (n // 2 - 112 for n in batch.shape[1:3])
    pixels = ((batch[:, top : top + 224, left : left + 224][:, :, ::-1] - mean) / deviation).astype(np.float16)
    np.testing.assert_array_equal(tensor, pixels.transpose(0, 3, 1, 2), strict=True)
    grid = np.roll(pixels, (-3, -3), (1, 2)).reshape(-1, 32, 7, 32, 7, 3)
    np.testing.assert_array_equal(windows, grid.swapaxes(2, 3).reshape(-1, 49, 3), strict=True)

    first = (windows[: 32 * 32] * deviation + mean).reshape(32, 32, 7, 7, 3) / 255
    spaced = np.pad(first, [(0, 0), (0, 0), (0, 1), (0, 1), (0, 0)])
    return [batch[0] / 255, spaced.swapaxes(1, 2).reshape(256, 256, 3)]


def save_side_by_side(path, pictures, height=192, gap=8):
    from PIL import Image

    images = [Image.fromarray(np.rint(255 * p.clip(0, 1)).astype(np.uint8)).convert("RGB") for p in pictures]
    panels = [np.asarray(image.resize((image.width * height // image.height, height))) for image in images]
    row = np.hstack([np.pad(panel, [(0, 0), (0, gap), (0, 0)], constant_values=255) for panel in panels])
    Image.fromarray(row[:, :-gap]).save(path, quality=80)


def main():
    comparisons = {f.__name__: f for f in (fourier_filter, lattice_boltzmann, total_variation, vision_pipeline)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", nargs="+", type=Path, help=f"built examples, among {', '.join(comparisons)}")
    parser.add_argument("--pictures", type=Path, metavar="DIRECTORY", help="save NAME.jpg there; needs Pillow")
    arguments = parser.parse_args()

    outcomes = []
    for program in arguments.programs:
        start, outcome = time.monotonic(), "OK"
        try:
            pictures = comparisons[program.name](program.resolve())
            if arguments.pictures:
                save_side_by_side(arguments.pictures / f"{program.name}.jpg", pictures)
        except SkippedError:
            outcome = "SKIPPED"
        except (AssertionError, subprocess.CalledProcessError) as error:
            print(error)
            outcome = "FAILED"
        # GoogleTest's format, so that each case is counted.
        print(f"[ {outcome:>8} ] {program.name} ({1e3 * (time.monotonic() - start):.0f} ms)", flush=True)
        outcomes.append(outcome)
    sys.exit("FAILED" in outcomes)


if __name__ == "__main__":
    main()
