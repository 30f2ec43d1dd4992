"""Draws random programs: stencils, joins, repeats, look-ups and pools, each with the plain loop that gives the same.

All arrays have three axes, of which the last is often short. Values stay whole, so floats compare bit for bit.
"""

import math
import random
from collections.abc import Callable
from dataclasses import dataclass

BYTES = {"u8": 1, "i16": 2, "f32": 4, "f64": 8}
BORDERS = {"edge": "at_edge", "reflect": "mirrored", "wrap": "wrapped"}
PROGRAMS_A_FILE = 10

Shape = tuple[int, ...]
Index = tuple[str, ...]


@dataclass(frozen=True)
class Value:
    view: str
    at: Callable[[Index], str]  # the C++ for one element
    shape: Shape


def braces(numbers: tuple[int, ...]) -> str:
    return "{" + ", ".join(map(str, numbers)) + "}"


def replaced(items: tuple[int, ...], axis: int, item: int) -> Shape:
    return (*items[:axis], item, *items[axis + 1 :])


def moved(i: Index, axis: int, coordinate: str) -> Index:
    return (*i[:axis], f"({coordinate})", *i[axis + 1 :])


def combined(view: str, plain: str, *parts: Value) -> Value:
    return Value(
        view.format(*(p.view for p in parts)), lambda i: plain.format(*(p.at(i) for p in parts)), parts[0].shape
    )


class Program:
    def __init__(self, dice: random.Random, size: float) -> None:
        self.dice = dice
        self.element = dice.choice(list(BYTES))
        self.arrays: list[str] = []
        self.bytes_read = 0
        last = dice.randint(2, 33) if dice.random() < 0.4 else 0
        elements = size / BYTES[self.element]
        side = (elements / last) ** (1 / 2) if last else elements ** (1 / 3)
        rows, columns = (max(6, round(side * dice.uniform(0.5, 2))) for _ in range(2))
        planes = max(6, round(elements / rows / (last or columns)))
        self.shape = (planes, rows, last or columns)

    def array(self, shape: Shape) -> Value:
        name = f"x{len(self.arrays)}"
        self.arrays.append(f"random_array<{self.element}>({braces(shape)})")
        self.bytes_read += math.prod(shape) * BYTES[self.element]
        return Value(name, lambda i: f"p{name}[({i[0]} * {shape[1]} + {i[1]}) * {shape[2]} + {i[2]}]", shape)

    def shifted(self, x: Value, by: Shape, border: str) -> Value:
        def at(i: Index) -> str:
            source = tuple(f"({c} - {d})" if d else c for c, d in zip(i, by, strict=True))
            sides = list(zip(source, by, x.shape, strict=True))
            if border != "zero":
                return x.at(tuple(f"{BORDERS[border]}({c}, {n})" if d else c for c, d, n in sides))
            inside = " && ".join(f"{c} >= 0" if d > 0 else f"{c} < {n}" for c, d, n in sides if d) or "true"
            return f"({inside} ? {x.at(source)} : {self.element}(0))"

        mode = "" if border == "zero" else f", vf::pad::{border}"
        return Value(f"vf::shifted({x.view}, {braces(by)}{mode})", at, x.shape)

    def scaled(self, x: Value) -> Value:
        form = "({} * " + f"{self.dice.randint(2, 5)} + {self.dice.randint(1, 9)})"
        return combined(form, form, x)

    def stencil(self) -> Value:
        x, border = self.array(self.shape), self.dice.choice(["zero", *BORDERS])
        radii = [self.dice.choice((0, 1, 1, 2)) for _ in range(2)] + [1 if self.shape[2] > 4 else 0]
        total = x
        for _ in range(self.dice.randint(2, 12)):
            term = self.shifted(x, tuple(self.dice.randint(-r, r) for r in radii), border)
            form = self.dice.choice(("({} + {})", "({} + {})", "({} - {})", "({} + 2 * {})"))
            total = combined(form, form, total, term)
        form = self.dice.choice(("{}", "({} / 4)", "({} / 8)"))
        return combined(form, form, total)

    def join(self) -> Value:
        axis = self.dice.randrange(3)
        cut = self.dice.randint(1, self.shape[axis] - 1)
        first, second = (self.scaled(self.array(replaced(self.shape, axis, n))) for n in (cut, self.shape[axis] - cut))
        return Value(
            f"vf::concatenated({axis}, {first.view}, {second.view})",
            lambda i: f"({i[axis]} < {cut} ? {first.at(i)} : {second.at(moved(i, axis, f'{i[axis]} - {cut}'))})",
            self.shape,
        )

    def repeat(self) -> Value:
        counts = tuple(self.dice.choice((1, 2, 2, 3)) for _ in range(3))
        small = self.array(tuple(max(1, n // count) for n, count in zip(self.shape, counts, strict=True)))
        shape = tuple(n * count for n, count in zip(small.shape, counts, strict=True))
        name, sign, by = self.dice.choice((("repeated", "/", counts), ("tiled", "%", small.shape)))
        large = Value(
            f"vf::{name}({small.view}, {braces(counts)})",
            lambda i: small.at(tuple(f"({c} {sign} {n})" for c, n in zip(i, by, strict=True))),
            shape,
        )
        return combined("({} + {})", "({} + {})", self.array(shape), self.scaled(large))

    def lookup(self) -> Value:
        axis = self.dice.randrange(3)
        x, extent = self.array(self.shape), self.shape[axis]
        order = f"x{len(self.arrays)}"
        self.arrays.append(f"vf::to<space>(vf::cast<int>(vf::iota({extent}) * 7919 % {extent}))")
        taken = Value(
            f"vf::take({x.view}, {order}, {axis})", lambda i: x.at(moved(i, axis, f"p{order}[{i[axis]}]")), self.shape
        )
        return combined("({} - {})", "({} - {})", self.scaled(taken), self.array(self.shape))

    def pool(self) -> Value:
        x, window, step = self.array(self.shape), self.dice.randint(2, 4), self.dice.randint(1, 2)
        axes = (0, 1) if self.shape[2] < 34 else self.dice.choice(((0, 1), (1, 2)))
        operation, form = self.dice.choice((("sum", "({} + {})"), ("max", "larger({}, {})")))

        def at(i: Index) -> str:
            total = ""
            for cell in range(window * window):
                source = i
                for axis, offset in zip(axes, divmod(cell, window), strict=True):
                    source = moved(source, axis, f"{i[axis]} * {step} + {offset}")
                total = form.format(total, x.at(source)) if total else x.at(source)
            return total

        steps = tuple(step if axis in axes else 1 for axis in range(5))
        windows = f"vf::strided(vf::windowed({x.view}, {braces((window, window))}, {braces(axes)}), {braces(steps)})"
        shape = tuple((n - window) // step + 1 if axis in axes else n for axis, n in enumerate(self.shape))
        return Value(f"vf::reduced({windows}, {{3, 4}}, vf::{operation})", at, shape)

    def source(self, number: int) -> tuple[str, str]:
        """The name of a function, and its definition."""
        kind = self.dice.choice((self.stencil, self.stencil, self.join, self.repeat, self.lookup, self.pool))
        value = kind()
        name = f"{kind.__name__}{number:02}_{self.element}_{'x'.join(map(str, value.shape))}"
        lines = [f"void {name}() {{"]
        for k, array in enumerate(self.arrays):
            lines += [f"  const auto x{k} = {array};", f"  const auto* const px{k} = x{k}.data();"]
        lines += [
            f'  run_program<{braces(value.shape)[1:-1]}>("{name}", {self.bytes_read},',
            f"      [&] {{ return vf::cast<{self.element}>({value.view}); }},",
            "      [=] VF_HOST_DEVICE(index_t i, index_t j, index_t k) {",
            f"        return static_cast<{self.element}>({value.at(('i', 'j', 'k'))}); }});",
            "}\n",
        ]
        return name, "\n".join(lines)


def draw(seed: int, count: int, size: float) -> list[str]:
    """The sources of some files, whose main arrays have about `size` bytes."""
    dice = random.Random(seed)
    drawn = [Program(dice, size).source(number) for number in range(count)]
    return [
        '#include "program.hpp"\nusing namespace bench;\n\n'
        + "\n".join(text for _, text in some)
        + f"\nint main() {{ {' '.join(f'{name}();' for name, _ in some)} }}\n"
        for some in (drawn[k : k + PROGRAMS_A_FILE] for k in range(0, count, PROGRAMS_A_FILE))
    ]
