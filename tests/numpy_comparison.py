#!/usr/bin/env python3
"""Gives random arguments, good and bad, to each view and to NumPy. They must agree on the result, or both refuse.

numpy_comparison.py SUBJECT    where SUBJECT is built from numpy_subject.cpp
"""

import math
import random
import subprocess
import sys
import time

import numpy as np

CASES_A_VIEW = 200
rng = random.Random(0)


def numbers(count, low, high):
    return [rng.randint(low, high) for _ in range(count)]


def axis():
    return rng.randint(-4, 3) if rng.random() < 0.2 else rng.randint(-3, 2)


def mostly(good, otherwise):
    return [value if rng.random() < 0.9 else otherwise for value in good]


def counting(shape):
    return np.arange(math.prod(shape)).reshape(shape)


# Each of these takes the input, and returns the subject's arguments and a function that asks NumPy.


def on_two_axes(function):
    def draw(x):
        first, second = rng.sample(range(3), 2)
        axes = mostly([first, second - 3], 3)
        return axes, lambda: function(x, axes)

    return draw


def roll(x):
    amounts = numbers(3, -20, 20)
    return amounts, lambda: np.roll(x, amounts, (0, 1, 2))


def transpose(x):
    axes = mostly([k - rng.choice([0, 3]) for k in rng.sample(range(3), 3)], axis())
    return axes, lambda: x.transpose(axes)


def stride(x):
    steps = numbers(3, -4, 4)
    return steps, lambda: x[:: steps[0], :: steps[1], :: steps[2]]


def basic_indexing(x):
    first, last = ([*(rng.choice([None, bound]) for bound in numbers(2, -9, 9)), rng.randint(-3, 3)] for _ in range(2))
    position = rng.randint(-4, 3)
    return [*first, position, *last], lambda: x[slice(*first), position, None, slice(*last)]


def reshape(x):
    shape = rng.sample([rng.choice([*x.shape, 0, 2]), rng.choice([-1, -1, x.shape[0] * x.shape[1]])], 2)
    return shape, lambda: x.reshape(shape)


def on_one_axis(function):
    def draw(x):
        chosen = rng.randint(-5, 4)
        return [chosen], lambda: function(x, chosen)

    return draw


def broadcast_to(x):
    shape = [rng.randint(0, 3), *mostly([rng.randint(0, 4) if n == 1 else n for n in x.shape], 1)]
    return shape, lambda: np.broadcast_to(x, shape)


def tile(x):
    counts = numbers(3, 0, 3)
    return counts, lambda: np.tile(x, counts)


def repeat(x):
    counts = numbers(3, 0, 3)
    return counts, lambda: x.repeat(counts[0], 0).repeat(counts[1], 1).repeat(counts[2], 2)


def diagonal(x):
    arguments = [rng.randint(-7, 7), axis(), axis()]
    return arguments, lambda: x.diagonal(*arguments)


def sliding_window(x):
    window, axes = numbers(2, 0, 3), [axis(), axis()]
    return window + axes, lambda: np.lib.stride_tricks.sliding_window_view(x, window, axes)


def pad(mode, **options):
    def draw(x):
        before, after = mostly(numbers(3, 0, 12), 0), numbers(3, -1, 12)
        return before + after, lambda: np.pad(x, list(zip(before, after, strict=True)), mode, **options)

    return draw


def take(mode):
    def draw(x):
        # NumPy checks indices even when it gathers nothing, which a lazy view cannot.
        reach = rng.choice([1, 3, 20]) if x.size else 0
        shape, chosen = numbers(2, 1, 3), axis()
        indices = numbers(math.prod(shape), -reach, reach)
        return [*shape, *indices, chosen], lambda: x.take(np.reshape(indices, shape), chosen, mode=mode)

    return draw


def join(function):
    def draw(x):
        shape, chosen = list(x.shape), axis()
        shape[chosen % 3] = rng.choice([shape[chosen % 3], rng.randint(0, 4)])
        shape = mostly(shape, 2)
        return [*shape, chosen], lambda: function([x, counting(shape)], chosen)

    return draw


def where(x):
    y = counting(mostly([rng.choice([1, n]) for n in x.shape[1:]], 3))
    return y.shape, lambda: np.where(x > y, x - y, y)


VIEWS = {
    "roll": roll,
    "fftshift": on_two_axes(np.fft.fftshift),
    "ifftshift": on_two_axes(np.fft.ifftshift),
    "flip": on_two_axes(np.flip),
    "transpose": transpose,
    "stride": stride,
    "slice": basic_indexing,
    "reshape": reshape,
    "expand_dims": on_one_axis(np.expand_dims),
    "squeeze": on_one_axis(np.squeeze),
    "broadcast_to": broadcast_to,
    "tile": tile,
    "repeat": repeat,
    "diagonal": diagonal,
    "sliding_window": sliding_window,
    "pad_constant": pad("constant", constant_values=-1),
    **{f"pad_{mode}": pad(mode) for mode in ("edge", "wrap", "reflect", "symmetric")},
    **{f"take_{mode}": take(mode) for mode in ("raise", "clip", "wrap")},
    "concatenate": join(np.concatenate),
    "stack": join(np.stack),
    "where": where,
}


def words(*values):
    return " ".join(map(str, values))


def draw_case(name):
    x = counting(rng.choices(range(9), weights=[1, 6, 4, 4, 4, 4, 4, 4, 4], k=3))
    arguments, ask_numpy = VIEWS[name](x)
    request = words(name, *x.shape, *arguments)
    try:
        result = ask_numpy()
    except (ValueError, IndexError):
        return request, "refused"
    return request, words(*result.shape, "|", *result.ravel().tolist())


def agrees(subject, name):
    requests, expected = zip(*(draw_case(name) for _ in range(CASES_A_VIEW)), strict=True)
    assert expected.count("refused") < 0.95 * CASES_A_VIEW, f"hardly any case of {name} is valid"
    run = subprocess.run([subject], input="\n".join(requests), stdout=subprocess.PIPE, text=True, check=True)
    wrong = [case for case in zip(requests, expected, run.stdout.splitlines(), strict=True) if case[1] != case[2]]
    for request, numpy_says, subject_says in wrong[:3]:
        print(f"{request}\n  NumPy:    {numpy_says[:200]}\n  viewfuse: {subject_says[:200]}")
    return not wrong


def main():
    assert np.lib.NumpyVersion(np.__version__) >= "2.0.0", "NumPy 1 pads wrongly when the pad is wider than the axis"
    failures = 0
    for name in VIEWS:
        start = time.monotonic()
        result = "OK" if agrees(sys.argv[1], name) else "FAILED"
        # GoogleTest's format, so that each view is counted.
        print(f"[ {result:>8} ] {name} ({1e3 * (time.monotonic() - start):.0f} ms)")
        failures += result == "FAILED"
    if failures:
        sys.exit(f"{failures} views differ from NumPy's")


if __name__ == "__main__":
    main()
