#!/usr/bin/env python3
"""Draws patterns, compiles a program that applies each with `rearranged`, and compares what it prints with einops.

patterns_against_einops.py COMPILER FLAG...
"""

import math
import random
import subprocess
import sys
import tempfile
from pathlib import Path

import einops
import numpy as np

PATTERNS = 300
PRELUDE = """
#include <iostream>
#include <numeric>
#include <viewfuse/rearranged.hpp>
namespace vf = viewfuse;
template <std::size_t R>
vf::host_array<int, R> counting(const vf::index<R>& shape) {
  vf::host_array<int, R> x(shape);
  std::iota(x.data(), x.data() + x.size(), 0);
  return x;
}
template <class V>
void show(const V& v) {
  for (const auto extent : v.shape()) std::cout << extent << ' ';
  std::cout << ':';
  for (vf::index_t k = 0; k < v.size(); ++k) {
    vf::index<V::rank> i{};
    for (vf::index_t axis = V::rank, left = k; axis-- > 0; left /= v.shape()[axis]) i[axis] = left % v.shape()[axis];
    std::cout << ' ' << v(i);
  }
  std::cout << '\\n';
}
"""


def grouped(dice, words, may_group_ellipsis):
    groups = []
    for word in words:
        joins = groups and dice.random() < 0.4 and (may_group_ellipsis or "..." not in (word, *groups[-1]))
        groups[-1].append(word) if joins else groups.append([word])
    if dice.random() < 0.2:
        groups.insert(dice.randint(0, len(groups)), dice.choice(([], ["1"])))
    return groups


def spelled(groups):
    return " ".join(group[0] if len(group) == 1 else f"({' '.join(group)})" for group in groups)


def draw(dice):
    """A pattern, the shape of its input, and the extents that it is given."""
    extents = {name: dice.randint(1, 3) for name in dice.sample(["a", "b", "c", "row", "p_1"], dice.randint(1, 4))}
    words = list(extents)
    hidden = [dice.randint(1, 3) for _ in range(dice.randint(0, 2))]
    if dice.random() < 0.3:
        words.insert(dice.randint(0, len(words)), "...")
    left = grouped(dice, words, may_group_ellipsis=False)
    shape, given = [], {}
    for group in left:
        shape += hidden if group == ["..."] else [math.prod(extents.get(word, 1) for word in group)]
        names = [word for word in group if word in extents]
        given |= {name: extents[name] for name in dice.sample(names, max(len(names) - (dice.random() < 0.8), 0))}
    if dice.random() < 0.3:
        words.append(dice.choice(("new", "2")))
        given |= {"new": dice.randint(1, 3)} if "new" in words else {}
    dice.shuffle(words)
    return f"{spelled(left)} -> {spelled(grouped(dice, words, may_group_ellipsis=True))}", shape, given


def statement(pattern, shape, given, piped):
    x = f"counting<{len(shape)}>({{{', '.join(map(str, shape))}}})"
    extents = "{" + ", ".join(f'{{"{name}", {extent}}}' for name, extent in given.items()) + "}"
    view = f'vf::rearranged<"{pattern}">'
    if piped:
        return f"show({x} | {view}({extents}));" if given else f"show({x} | {view});"
    return f"show({view}({x}, {extents}));"


def main():
    dice = random.Random(1)
    cases = [draw(dice) for _ in range(PATTERNS)]
    statements = "\n".join(statement(*case, piped=number % 4 == 0) for number, case in enumerate(cases))
    with tempfile.TemporaryDirectory() as scratch:
        source, program = Path(scratch, "patterns.cpp"), Path(scratch, "patterns")
        source.write_text(f"{PRELUDE}\nint main() {{\n{statements}\n}}\n")
        subprocess.run([*sys.argv[1:], "-std=c++20", source, "-o", program], check=True)
        lines = subprocess.check_output(program, text=True).splitlines()
    for (pattern, shape, given), line in zip(cases, lines, strict=True):
        expected = einops.repeat(np.arange(math.prod(shape)).reshape(shape), pattern, **given)
        extents, elements = ([int(word) for word in part.split()] for part in line.split(":"))
        assert (extents, elements) == (list(expected.shape), expected.ravel().tolist()), (pattern, shape, given)
    print(f"{len(cases)} patterns agree")


if __name__ == "__main__":
    main()
