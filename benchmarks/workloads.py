"""Reads workload lists, and draws random ones."""

import math
import random
from dataclasses import dataclass
from pathlib import Path

ELEMENT_BYTES = {"u8": 1, "i16": 2, "f16": 2, "f32": 4, "f64": 8, "c64": 8}


@dataclass(frozen=True)
class Workload:
    name: str
    element: str
    shape: tuple[int, ...]
    expression: str


def parse_line(line: str) -> Workload:
    name, element, shape, expression = (part.strip() for part in line.split("|"))
    if not (name.isascii() and name.isidentifier()):
        raise ValueError(f"the name {name!r} is not an identifier")
    if element not in ELEMENT_BYTES:
        raise ValueError(f"the element {element!r} is not one of {', '.join(ELEMENT_BYTES)}")
    return Workload(name, element, tuple(int(extent) for extent in shape.split(",")), expression)


def read(path: Path) -> list[Workload]:
    workloads = []
    for number, line in enumerate(path.read_text(encoding="utf-8-sig").splitlines(), 1):
        if line.strip() and not line.lstrip().startswith("#"):
            try:
                workloads.append(parse_line(line))
            except ValueError as error:
                raise SystemExit(f"{path}:{number}: expected `name | element | shape | expression`: {error}") from None
    return workloads


def draw_chain(rng: random.Random, name: str, element: str, source_bytes: float) -> Workload:
    rank = rng.randint(2, 5)
    shares = [rng.uniform(1, 2) for _ in range(rank)]
    extents = [max(2, round((source_bytes / ELEMENT_BYTES[element]) ** (s / math.fsum(shares)))) for s in shares]
    source, expression = tuple(extents), "x"
    for view in rng.choices(
        ["shift", "circshift", "reverse", "permute", "stride"], [3, 3, 3, 3, 1], k=rng.randint(3, 8)
    ):
        if view == "permute":
            order = tuple(rng.sample(range(rank), rank))
            expression, extents = f"permute({expression}, {order})", [extents[axis] for axis in order]
        elif view == "stride":
            axis = extents.index(max(extents))
            expression += "[" + ":, " * axis + "::2]"
            extents[axis] = (extents[axis] + 1) // 2
        elif view == "reverse":
            expression = f"reverse({expression}, {tuple(sorted(rng.sample(range(rank), rng.randint(1, rank))))})"
        else:
            reach = [extent // (16 if view == "shift" else 2) for extent in extents]
            expression = f"{view}({expression}, {tuple(rng.randint(-most, most) for most in reach)})"
    return Workload(name, element, source, expression)


def draw(seed: int, count: int, source_bytes: float) -> list[Workload]:
    rng = random.Random(seed)
    elements = ["u8", "f16", "f32", "f64"] * count
    return [draw_chain(rng, f"drawn{k:02}_{elements[k]}", elements[k], source_bytes) for k in range(count)]
