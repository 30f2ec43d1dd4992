#!/usr/bin/env python3
"""Gives edge values of each pair of types to each operator and function. A result must be the true value or NumPy's.

numbers_against_numpy.py SUBJECT    where SUBJECT is built from numbers_subject.cu, for the host or for the GPU

Types are named by NumPy's kind and size, as `u4` or `c16`. `H2` is CUDA's half, and `B2` its bfloat16.
"""

import itertools
import operator
import subprocess
import sys
import time

import numpy as np

CELL = np.dtype([("kind", "S1"), ("size", "u1"), ("bytes", "u1", 32)])
REFUSED, THREW, NOT_COMPILED = b"R", b"T", b"N"
SCALAR_TYPES = ["b1", "u2", "i4", "u4", "i8", "u8", "f4", "f8", "c16"]
MESON_SKIP = 77
BFLOAT16_EPSILON = 2.0**-7
FUNCTION_ULPS = 8  # CUDA documents up to 4 for real functions; complex ones are made of several


def truncated_quotient(a, b):
    return 0 if b == 0 else abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def truncated_remainder(a, b):
    return 0 if b == 0 else a - b * truncated_quotient(a, b)


def divide(a, b):
    """NumPy's, but truncating integers."""
    if is_integer(np.asarray(a)) and is_integer(np.asarray(b)):
        return (a - np.fmod(a, b)) // b
    return np.divide(a, b)


# For each operation, NumPy's function, and then the exact one on Python's integers if it has one.
BINARY = {
    "add": (np.add, operator.add),
    "subtract": (np.subtract, operator.sub),
    "multiply": (np.multiply, operator.mul),
    "divide": (divide, truncated_quotient),
    "remainder": (np.fmod, truncated_remainder),
    "bitwise_and": (np.bitwise_and, operator.and_),
    "bitwise_xor": (np.bitwise_xor, operator.xor),
    "logical_and": (np.logical_and, lambda a, b: bool(a and b)),
    "logical_or": (np.logical_or, lambda a, b: bool(a or b)),
    "equal": (np.equal, operator.eq),
    "not_equal": (np.not_equal, operator.ne),
    "less": (np.less, operator.lt),
    "less_equal": (np.less_equal, operator.le),
    "more": (np.greater, operator.gt),
    "more_equal": (np.greater_equal, operator.ge),
    "where_true": (lambda a, b: np.where(True, a, b), lambda a, b: a),
    "where_false": (lambda a, b: np.where(False, a, b), lambda a, b: b),
    "maximum": (np.maximum, max),
    "minimum": (np.minimum, min),
    "pow": (np.power, None),
    "atan2": (np.arctan2, None),
    "hypot": (np.hypot, None),
}
SAME_NAME = "sqrt exp log log2 log10 log1p sin cos tan asin acos atan sinh cosh tanh isnan isfinite real imag conj"
UNARY = {
    "negative": (np.negative, operator.neg),
    "invert": (np.invert, None),
    "logical_not": (np.logical_not, operator.not_),
    "abs": (np.abs, abs),
    "arg": (np.angle, None),
    "norm": (lambda z: z.real**2 + z.imag**2, None),
    **{name: (getattr(np, name), int) for name in ("floor", "ceil", "rint")},
    **{name: (getattr(np, name), None) for name in SAME_NAME.split()},
}
OPERATIONS = BINARY | UNARY
CORRECTLY_ROUNDED = (
    "add subtract multiply divide where_true where_false maximum minimum negative abs sqrt floor ceil rint"
)
NEED_REALS = "less less_equal more more_equal maximum minimum atan2 hypot log2 log1p floor ceil rint"


def must_be_refused(name, types):
    kinds = {t[0] for t in types}
    if name in ("bitwise_and", "bitwise_xor") and "i" in kinds and "u8" in types:
        return True
    if name in ("remainder", "bitwise_and", "bitwise_xor", "invert"):
        return not kinds <= set("biu")
    if name in ("real", "imag", "arg", "norm", "conj"):
        return "c" not in kinds
    return name in NEED_REALS.split() and "c" in kinds


def dtype_of(type_name):
    """NumPy has no bfloat16, so its values travel as float32."""
    return np.dtype({"H2": "f2", "B2": "f4"}.get(type_name, type_name))


def to_bfloat16(values):
    bits = values.astype("f4").view("u4").astype("u8")
    nearest_even = (bits + 0x7FFF + (bits >> 16 & 1)) & 0xFFFF0000
    return np.where(np.isnan(values), np.float32("nan"), nearest_even.astype("u4").view("f4"))


def rounded_to(type_name, values):
    return to_bfloat16(values) if type_name == "B2" else values.astype(dtype_of(type_name))


def edge_values(type_name):
    dtype = dtype_of(type_name)
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind in "iu":
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
        wanted = {low, -7, -1, 0, 1, 2, 5, 2**16, 2**24 + 1, 2**53 + 1, high // 2 + 1, high}
        return np.array(sorted(v for v in wanted if low <= v <= high), dtype)
    if dtype.kind == "c":
        return np.array([0, 1, 2j, 0.5 - 0.25j, -3 + 1.5j], dtype)
    limits = np.finfo(dtype)
    just_past = np.longdouble(2**24) + 1.5
    wanted = [-np.inf, -2.5, -1, -0.0, limits.tiny, 0.01, 0.5, 2, 2**24, just_past, 2.0**63, limits.max / 2, np.nan]
    return rounded_to(type_name, np.array(wanted, np.longdouble))


def to_cells(type_name, values):
    stored = (values.view("u4") >> 16).astype("u2") if type_name == "B2" else values
    cells = np.zeros(len(values), CELL)
    cells["kind"], cells["size"] = type_name[0], stored.itemsize
    cells["bytes"][:, : stored.itemsize] = stored.view("u1").reshape(len(values), -1)
    return cells.tobytes()


def from_cells(type_name, cells):
    stored = cells["bytes"][:, : int(type_name[1:])].copy()
    return (
        (stored.view("u2").astype("u4") << 16).view("f4")[:, 0]
        if type_name == "B2"
        else stored.view(dtype_of(type_name))[:, 0]
    )


class Subject:
    def __init__(self, program):
        self.process = subprocess.Popen([program], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.types = self.process.stdout.readline().decode().split()

    def ask(self, name, scalar, types, operands):
        count = len(operands[0])
        cells = to_cells(types[0], operands[0]) + to_cells(types[-1], operands[-1])
        self.process.stdin.write(f"{name} {scalar} {count}\n".encode() + cells)
        self.process.stdin.flush()
        return np.frombuffer(self.process.stdout.read(count * CELL.itemsize), CELL, count)


def is_integer(values):
    return values.dtype.kind in "biu"


def widest(values):
    return values.astype(np.clongdouble if values.dtype.kind == "c" else np.longdouble)


def true_values(name, operands):
    """Exact for integers, and else in long double, which holds every operand. None if only NumPy defines them."""
    function, on_integers = OPERATIONS[name]
    if name == "invert":
        return None
    if on_integers and all(map(is_integer, operands)):
        return np.array([on_integers(*map(int, row)) for row in zip(*operands, strict=True)], object)
    return function(*map(widest, operands))


def numpy_values(name, operands):
    try:
        return np.asarray(OPERATIONS[name][0](*operands))
    except (TypeError, ValueError, OverflowError):
        return None


def with_python_scalars(name, operands, side):
    """NumPy's results where one operand is Python's own number, and where that does not fit the other's type."""
    scalars, elements = operands[side], operands[1 - side]
    answers = []
    for scalar in np.unique(scalars):
        rows = (scalars == scalar) | ((scalars != scalars) & (scalar != scalar))
        pair = [scalar.item(), elements[rows]]
        answers.append((rows, numpy_values(name, pair[::-1] if side else pair)))
    return answers


def equals(name, result_type, results, expected, has_complex):
    """Integers must be equal. Floats may be rounded to their type."""
    if is_integer(results):
        return results.astype(object) == expected.astype(object)
    if expected.dtype == object:
        expected = np.array([np.longdouble(str(int(v))) for v in expected])
    if expected.dtype.kind == "c" and results.dtype.kind != "c":
        return np.zeros(len(results), bool)
    expected = rounded_to(result_type, expected)
    limits = np.finfo(results.dtype)
    epsilon = BFLOAT16_EPSILON if result_type == "B2" else limits.eps
    is_short = result_type[1:] == "2"
    ulps = 1 if is_short else 0 if name in CORRECTLY_ROUNDED.split() and not has_complex else FUNCTION_ULPS
    floor = 1 if has_complex else limits.tiny
    near = np.abs(widest(results) - widest(expected)) <= ulps * epsilon * np.maximum(np.abs(widest(expected)), floor)
    return (results == expected) | (near & np.isfinite(expected)) | (np.isnan(results) & np.isnan(expected))


def least_float_type(types, side):
    """A rounded result counts only if it has as many digits as NumPy's, for which a scalar widens no floats."""
    if side is not None and types[1 - side][0] not in "biu":
        types = [types[1 - side]]
    return np.result_type(*(np.float16 if t == "B2" else dtype_of(t) for t in types), np.float16)


def operands_for(name, types):
    """Every combination of edge values. Complex types have their own ways with infinities, so those are left out."""
    operands = [grid.ravel() for grid in np.meshgrid(*map(edge_values, types))]
    if not any(t[0] == "c" for t in types) or must_be_refused(name, types):
        return operands
    moderate = np.all([(x == 0) | ((abs(widest(x)) > 1e-3) & (abs(widest(x)) < 10)) for x in operands], axis=0)
    return [x[moderate & np.isfinite(true_values(name, operands))] for x in operands]


def numpy_answers(name, types, operands, side):
    """Pairs of rows and NumPy's results for them. A scalar may count as typed, or as Python's own number."""
    everywhere = np.ones(len(operands[0]), bool)
    yield everywhere, numpy_values(name, operands)
    if side is None:
        return
    yield from with_python_scalars(name, operands, side)
    element_type, scalar_type = types[1 - side], types[side]
    if element_type == "B2" and scalar_type[0] != "c":  # rounded, as NumPy rounds a scalar beside float16
        yield everywhere, numpy_values(name, list(map(to_bfloat16, operands)))
    if scalar_type == "u8" and element_type[0] == "i":  # a scalar never changes a view's sign
        rows = operands[side] < 2**63
        yield rows, numpy_values(name, [x[rows].astype("i8") for x in operands])


def may_throw(element_type, scalar):
    """As NumPy does for an integer that the elements cannot hold."""
    limits = np.iinfo(np.int64 if element_type == "b1" else element_type)
    return not limits.min <= int(scalar) <= limits.max


def wrong_values(name, types, side, operands, cells):
    threw = cells["kind"] == THREW
    sample = cells[~threw][0]
    result_type = f"{sample['kind'].decode()}{sample['size']}"
    results = from_cells(result_type, cells)
    if not is_integer(results) and np.finfo(results.dtype).eps > np.finfo(least_float_type(types, side)).eps:
        return [f"{result_type} is less precise than NumPy's type"]
    if not is_integer(results) and OPERATIONS[name][1] and np.result_type(*operands).kind in "biu":
        return [f"integers are rounded to {result_type}"]

    has_complex = any(t[0] == "c" for t in types)
    right = np.zeros(len(results), bool)
    for rows, expected in [(slice(None), true_values(name, operands)), *numpy_answers(name, types, operands, side)]:
        if expected is not None:
            right[rows] |= equals(name, result_type, results[rows], expected, has_complex)
    for k in np.flatnonzero(threw):
        right[k] = may_throw(types[1 - side], operands[side][k])
    return [
        f"{[str(x[k]) for x in operands]} gives {'an error' if threw[k] else results[k]} as {result_type}"
        for k in np.flatnonzero(~right)
    ]


def faults_of(subject, name, types, side):
    """Lines that describe wrong results, or None for a pair that the subject leaves out. `side` is the scalar's."""
    operands = operands_for(name, types)
    cells = subject.ask(name, {None: "none", 0: "left", 1: "right"}[side], types, operands)
    if NOT_COMPILED in cells["kind"]:
        return None
    is_refused = REFUSED in cells["kind"]
    is_converted_integer = side is not None and all(t[0] in "biu" for t in types)
    if is_refused != (must_be_refused(name, types) and not is_converted_integer):
        faults = ["wrongly refused" if is_refused else "wrongly accepted"]
    else:
        faults = [] if is_refused else wrong_values(name, types, side, operands, cells)
    scalar = "" if side is None else f" with operand {side} a scalar"
    return [f"{name}{types}{scalar}: {fault}" for fault in faults]


def cases_of(name, types):
    if name in UNARY:
        return [((t,), None) for t in types]
    views = [(pair, None) for pair in itertools.product(types, types)]
    left = [(pair, 0) for pair in itertools.product(SCALAR_TYPES, types)]
    right = [(pair, 1) for pair in itertools.product(types, SCALAR_TYPES)]
    return views + left + right


def agrees(subject, name):
    found = [faults_of(subject, name, *case) for case in cases_of(name, subject.types)]
    checked = [faults for faults in found if faults is not None]
    assert len(checked) >= len(subject.types), f"hardly any case of {name} is compiled"
    wrong = [faults[0] for faults in checked if faults]
    for line in wrong[:10]:
        print(line)
    return not wrong


def main():
    assert np.lib.NumpyVersion(np.__version__) >= "2.1.0", "older versions promote scalars and round integers otherwise"
    np.seterr(all="ignore")
    subject = Subject(sys.argv[1])
    if not subject.types:
        subject.process.communicate()
        assert subject.process.returncode == 0, "the subject did not start"
        print("Skipped: there is no GPU")
        sys.exit(MESON_SKIP)
    failures = 0
    for name in OPERATIONS:
        start = time.monotonic()
        result = "OK" if agrees(subject, name) else "FAILED"
        # GoogleTest's format, so that each operation is counted.
        print(f"[ {result:>8} ] {name} ({1e3 * (time.monotonic() - start):.0f} ms)")
        failures += result == "FAILED"
    if failures:
        sys.exit(f"{failures} operations give neither the true value nor NumPy's")


if __name__ == "__main__":
    main()
