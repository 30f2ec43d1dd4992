"""Turns workloads into a C++ program, so that each is timed through the calls that a user would write."""

import ast
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from workloads import ELEMENT_BYTES, Workload

OPERATORS: dict[type[ast.operator], str] = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*"}


def braces(values: Iterable[object]) -> str:
    return "{" + ", ".join(map(str, values)) + "}"


@dataclass(frozen=True)
class Code:
    """One expression, written for viewfuse, for plain.hpp and for Eigen. A number has no element."""

    lazy: str
    plain: str
    eigen: str
    shape: Sequence[int] = ()
    element: str = ""

    def stepped(
        self, lazy: str, border: str, start: Iterable[int], step: Iterable[int] = (), shape: Sequence[int] = ()
    ) -> "Code":
        shape = shape or self.shape
        lists = ", ".join(map(braces, (shape, start, list(step) or [1] * len(shape))))
        plain, eigen = (
            f"{library}::step<plain::border::{border}, {len(shape)}>({x}, {lists})"
            for library, x in (("plain", self.plain), ("eigen", self.eigen))
        )
        return Code(lazy, plain, eigen, shape, self.element)


def combined(lazy: str, operator: str, element: str, a: Code, b: Code) -> Code:
    shape = a.shape or b.shape
    plain = f"plain::combine<bench::{element}, '{operator}', {len(shape)}>({braces(shape)}, {a.plain}, {b.plain})"
    left, right = (x.eigen if x.element else f"bench::{element}({x.eigen})" for x in (a, b))
    eigen = f"{left}.template cast<bench::{element}>()" if operator == "=" else f"({left} {operator} {right})"
    return Code(lazy, plain, eigen, shape, element)


def sliced(x: Code, parts: Sequence[ast.expr]) -> Code:
    ranges = [range(extent) for extent in x.shape]
    for axis, part in enumerate(parts):
        if not isinstance(part, ast.Slice):
            raise ValueError("an index must be a slice")
        start, stop, step = (ast.literal_eval(b) if b else None for b in (part.lower, part.upper, part.step))
        ranges[axis] = ranges[axis][start:stop:step]
    bounds = (braces((r.start, r.stop if r.stop >= 0 else "vf::end", r.step)) for r in ranges)
    lazy = f"vf::sliced({x.lazy}, {', '.join('vf::range' + b for b in bounds)})"
    return x.stepped(lazy, "zero", (r.start for r in ranges), (r.step for r in ranges), [len(r) for r in ranges])


def called(function: str, x: Code, arguments: Sequence[object]) -> Code:
    match function, *arguments:
        case "shift" | "circshift", tuple(amounts):
            start = (-a % n if function == "circshift" else -a for a, n in zip(amounts, x.shape, strict=True))
            return x.stepped(
                f"vf::{function}ed({x.lazy}, {braces(amounts)})", "zero" if function == "shift" else "wrap", start
            )
        case "reverse", tuple(axes):
            steps = [-1 if axis in axes else 1 for axis in range(len(x.shape))]
            start = (n - 1 if step < 0 else 0 for n, step in zip(x.shape, steps, strict=True))
            return x.stepped(f"vf::reversed({x.lazy}, {braces(axes)})", "zero", start, steps)
        case "permute", tuple(axes):
            shape = [x.shape[axis] for axis in axes]
            inverse = ", ".join(str(axes.index(axis)) for axis in range(len(axes)))
            plain = f"plain::transpose<{inverse}>({x.plain}, {braces(shape)})"
            eigen = f"{x.eigen}.shuffle(std::array{braces(axes)})"
            return Code(f"vf::permuted({x.lazy}, {braces(axes)})", plain, eigen, shape, x.element)
        case "pad", tuple(widths), "reflect" | "wrap" | "edge" as mode:
            lazy = f"vf::padded({x.lazy}, {braces(widths)}, {braces(widths)}, vf::pad::{mode})"
            shape = [n + 2 * width for n, width in zip(x.shape, widths, strict=True)]
            return x.stepped(lazy, mode, (-width for width in widths), shape=shape)
        case "cast", str(element) if element in ELEMENT_BYTES:
            return combined(f"vf::cast<bench::{element}>({x.lazy})", "=", element, x, Code("0", "0", "0"))
    raise ValueError(f"{function} with arguments {arguments} is not in the format")


def translate(node: ast.expr, source: Code) -> Code:
    match node:
        case ast.Name("x"):
            return source
        case ast.Constant(int() | float() as number):
            return Code(repr(number), repr(number), repr(number))
        case ast.BinOp(left, operator, right) if type(operator) in OPERATORS:
            a, b, symbol = translate(left, source), translate(right, source), OPERATORS[type(operator)]
            return combined(f"({a.lazy} {symbol} {b.lazy})", symbol, a.element or b.element, a, b)
        case ast.Subscript(value, parts):
            return sliced(translate(value, source), parts.elts if isinstance(parts, ast.Tuple) else [parts])
        case ast.Call(ast.Attribute(value, "reshape"), extents):
            x, shape = translate(value, source), [int(ast.literal_eval(extent)) for extent in extents]
            plain = f"plain::reshape<{len(shape)}>({x.plain}, {braces(shape)})"
            eigen = f"{x.eigen}.reshape(eigen::list<{len(shape)}>{braces(shape)})"
            return Code(f"vf::reshaped({x.lazy}, {braces(shape)})", plain, eigen, shape, x.element)
        case ast.Call(ast.Name(function), [value, *arguments]):
            return called(function, translate(value, source), [ast.literal_eval(a) for a in arguments])
    raise ValueError(f"`{ast.unparse(node)}` is not in the format")


def program(workloads: Iterable[Workload], contestant: str = "viewfuse") -> str:
    """The contestant is viewfuse, which brings the copy and Thrust along, eigen, or tiles for fit_tiles.py."""
    lines = [f'#include "{contestant}_workload.hpp"', "int main() {"]
    for w in workloads:
        try:
            code = translate(ast.parse(w.expression, mode="eval").body, Code("x", "x", "x", w.shape, w.element))
        except (ValueError, SyntaxError, IndexError) as error:
            raise SystemExit(f"{w.name}: {error}") from None
        if contestant == "eigen" and "vf::pad::" in code.lazy:
            continue  # Eigen pads with constants only
        bodies = (code.eigen if contestant == "eigen" else code.lazy, code.plain)
        lambdas = ", ".join(f"[](const auto& x) {{ return {body}; }}" for body in bodies)
        lines.append(f'  bench::run_workload<bench::{w.element}>("{w.name}", {braces(w.shape)}, {lambdas});')
    return "\n".join([*lines, "}", ""])
