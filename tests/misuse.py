#!/usr/bin/env python3
"""Compiles the usual mistakes. Each must fail, with a first error that names the cause, and in few lines.

misuse.py host COMPILER FLAG...    with the host's compiler
misuse.py cuda NVCC FLAG...        those that only nvcc can see
"""

import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

MOST_LINES = 20

PRELUDE = """
#include <cuda/std/complex>
#include <string>
#include <viewfuse/interop/containers.hpp>
#include <viewfuse/interop/mdspan.hpp>
#include <viewfuse/interop/ranges.hpp>
#include <viewfuse/rearranged.hpp>
#include <viewfuse/reduce.hpp>
#include <viewfuse/viewfuse.hpp>
namespace vf = viewfuse;
extern vf::host_array<float, 2> x;
extern vf::ref<float, 2, vf::device> d;
extern vf::host_array<bool, 2> mask;
extern vf::host_array<cuda::std::optional<float>, 2> optionals;
extern vf::host_array<int, 2> ints;
extern vf::host_array<cuda::std::optional<int>, 2> optional_ints;
extern vf::host_array<cuda::std::complex<float>, 2> z;
struct [[gnu::packed]] packed { char tag; float value; };
extern vf::host_array<packed, 2> structs;
struct unmarked_rule { vf::index<1> operator()(vf::index<1> i) const { return i; } };
struct with_string { std::string name; };
struct with_virtual { virtual void f(); };
struct unmarked { float operator()(float v) const { return v; } };
struct with_table { float table[9000]; VF_HOST_DEVICE float operator()(float v) const { return table[int(v)]; } };
"""

# A name, the body of a function, and what the first error must say. None stands for code that must compile.
HOST_CASES = [
    ("correct code", "vf::collect_into(x, (x | vf::shifted({1, 0})) - x);", None),
    ("a string in an element", "vf::host_array<with_string, 1> a;", "must be trivially copyable"),
    ("a virtual function in an element", "with_virtual v; vf::host_ref(&v, {1});", "must be trivially copyable"),
    ("a functor that gives strings", "vf::mapped(x, [](float) { return std::string(); });", "trivially copyable"),
    ("a host read of device data", "float v = d(0, 0);", "device data is read in kernels only"),
    ("a host read of a device view", "float v = vf::reversed(d)(0, 0);", "device data is read in kernels only"),
    ("mixed spaces in an operator", "x + d;", "host and device operands are mixed"),
    ("mixed spaces in collect_into", "vf::collect_into(x, d);", "host and device operands are mixed"),
    ("a list that is too long", "vf::shifted(x, {1, 2, 3});", "its length is not the rank"),
    ("a piped list that is too short", "x | vf::permuted({0});", "its length is not the rank"),
    ("a shape of another rank", "vf::host_array<int, 2> a({3});", "its length is not the rank"),
    ("too few indices", "x(0);", "one index for each axis"),
    ("too many slices", "vf::sliced(x, 0, 0, 0);", "more indices and ranges than the view has axes"),
    ("a device collect outside nvcc", "vf::collect(d);", "collected by nvcc|needs the CUDA Toolkit"),
    ("a write through a repeat", "vf::collect_into(vf::tiled(x, {2, 1}), 0);", "must be a one-to-one view"),
    ("a write through a functor", "vf::collect_into(x + 1, x);", "must be a one-to-one view"),
    ("a write to const", "const float f = 0; vf::collect_into(vf::host_ref(&f, {1}), 0);", "not const"),
    ("a write that loses precision", "vf::collect_into(x, vf::cast<double>(x));", "vf::cast"),
    ("a narrowing write to optionals", "vf::collect_into(optionals, vf::cast<double>(x));", "without loss"),
    ("missing values written to a mask", "vf::collect_into(mask, x < vf::lag(x));", "vf::value_or"),
    ("floats written to optional integers", "vf::collect_into(optional_ints, x);", "without loss"),
    ("floats written to zipped integers", "vf::collect_into(vf::zipped(ints, x), vf::zipped(x, x));", "without loss"),
    ("complex numbers written to floats", "vf::collect_into(x, z);", "without loss"),
    ("a remainder of floats", "x % 2;", "viewfuse: `%`.* need integers.*vf::cast"),
    ("the bits of floats inverted", "~x;", "viewfuse: .*`~` need integers.*vf::cast"),
    ("the bits of missing floats", "optionals & 1;", "viewfuse: .*`&`.* need integers.*vf::cast"),
    (
        "the bits of both signs at 64",
        "ints ^ vf::cast<std::uint64_t>(ints);",
        r"viewfuse: .*`\^`.* common type.*vf::cast",
    ),
    ("complex numbers compared", "z < 1;", "viewfuse: comparisons.*vf::abs"),
    ("complex numbers clipped", "vf::clip(z, 0, 1);", "viewfuse: .*vf::clip need elements with an order"),
    ("the greatest complex number", "vf::max(z);", "viewfuse: .*vf::max need elements with an order"),
    ("complex numbers rounded", "vf::floor(z);", "viewfuse: this function does not take"),
    ("the conjugate of floats", "vf::conj(x);", "viewfuse: this function takes complex elements"),
    ("an operator that a struct lacks", "structs + structs;", "viewfuse: these elements lack this operator"),
    ("a function that a struct lacks", "vf::sqrt(structs);", "viewfuse: this function does not take"),
    ("a sum of structs", "vf::sum(structs);", "viewfuse: vf::sum needs"),
    ("choices with nothing in common", "vf::where(mask, structs, x);", "viewfuse: vf::where needs"),
    ("a cast that does not exist", "vf::collect(vf::cast<float>(z));", "viewfuse: vf::cast cannot"),
    ("a cast to long double on the device", "vf::cast<long double>(d);", "viewfuse: a GPU has no long double"),
    ("a long double scalar on the device", "vf::cast<int>(d) * 0.5L;", "viewfuse: a GPU has no long double"),
    ("a shift without braces", "vf::shifted(x, 1);", "does not take these arguments"),
    ("an axis without braces", "vf::reversed(x, 0);", "does not take these arguments"),
    ("a reduced axis without braces", "vf::sum(x, 0);", "go in braces"),
    ("a functor before its view", "vf::collect(vf::mapped(unmarked{}, x));", "lacks its parent"),
    ("a generator of another rank", "vf::generated({2, 2}, [](int i) { return i; });", "one index an axis"),
    ("a field of a packed struct", "vf::field(vf::host_array<packed, 1>(), &packed::value);", "packed struct"),
    ("a pipe before a minus", "x | vf::shifted({1, 0}) - x;", "binds more loosely than arithmetic"),
    ("a pipe before a scalar", "x | vf::shifted({1, 0}) * 2;", "binds more loosely than arithmetic"),
    ("a bare step before a plus", "x | vf::reversed + x;", "binds more loosely than arithmetic"),
    ("a fill of another type", "vf::shifted(x, {1, 0}, with_string{});", "cannot be made into the element type"),
    ("a functor of other elements", "vf::mapped(x, [](with_string) { return 0; });", "cannot be called on these"),
    ("a rule of another rank", "vf::remapped(x, {3}, [](auto i) { return i; });", "one of the parent's rank"),
    (
        "a branch in a generic rule",
        "vf::collect(vf::remapped(x, {3, 3}, [](auto i) { if (i[0] < 1) i[1] = 0; return i; }));",
        "use vf::if_less",
    ),
    (
        "an equality in a generic rule",
        "vf::collect(vf::remapped(x, {3, 3}, [](auto i) { if (i[0] == 1) i[1] = 0; return i; }));",
        "use vf::if_less",
    ),
    ("an assignment to a slice", "vf::sliced(x, 0, vf::all) = vf::sliced(x, 2, vf::all);", "vf::collect_into"),
    ("an assignment of a number to a view", "vf::diagonal(x) = 0;", "vf::collect_into"),
    ("an assignment of an expression", "x = x + x;", "vf::collect_into"),
    ("an assignment to a new ref", "float f; vf::host_ref(&f, {1}) = vf::host_ref(&f, {1});", "vf::collect_into"),
    ("a compound assignment that narrows", "vf::host_array<int, 2> n; n *= 0.5;", "vf::cast"),
    ("a reduction of floats from an integer", "vf::reduce(x, 0, std::plus{});", "would truncate"),
    ("a mask as indices", "vf::take(x, mask, 0);", "for a mask use vf::compress"),
    ("a piped mask as indices", "x | vf::take(mask, 0);", "for a mask use vf::compress"),
    ("an axis that a pattern drops", 'vf::rearranged<"h wide -> h">(x);', 'axis_is_only_on_the_left.*"wide"'),
    ("an axis twice in a pattern", 'x | vf::rearranged<"h w -> h w h">;', 'axis_is_on_one_side_twice.*"h"'),
    ("a pattern of another rank", 'vf::rearranged<"b h w -> w h b">(x);', "has_more_axes_than_the_view"),
    ("nested brackets in a pattern", 'vf::rearranged<"h w -> ((h) w)">(x);', "brackets_must_pair"),
    ("commas in a pattern", 'vf::rearranged<"h, w -> w h">(x);', 'neither_a_name_nor_a_number.*"h,"'),
    ("the parent of an array", "vf::parent(x);", "arrays and refs wrap nothing"),
    ("a ref to a temporary container", "vf::ref_of(std::vector<int>(3));", "would dangle"),
    ("a range of device data", "vf::as_range(d);", "device data is no standard range"),
    ("an mdspan of a lazy view", "vf::to_mdspan(vf::reversed(x));", "needs an array or a ref"),
]

CUDA_CASES = [
    ("a host read of device data", "float v = d(0, 0);", "calling a __device__ function.*from a __host__ function"),
    ("a functor without VF_HOST_DEVICE", "vf::collect(vf::mapped(d, unmarked{}));", "needs_VF_HOST_DEVICE"),
    ("an unmarked rule over iota", "vf::to_device(vf::remapped(vf::iota(3), {3}, unmarked_rule{}));", "needs_VF_HOST"),
    ("a device lambda with no return type", "vf::mapped(d, [] __device__(float v) { return v; });", "trailing return"),
    (
        "a device lambda on host data",
        "vf::mapped(x, [] __device__(float v) -> float { return v; });",
        "host and device operands are mixed",
    ),
    ("an axis that a pattern drops", 'vf::rearranged<"h w -> h">(d);', "axis_is_only_on_the_left.*'w'"),
    ("a tree past the parameter limit", "vf::collect(vf::mapped(d, with_table{}));", "32,764 bytes"),
]


def fault_in(run, expected):
    """What is wrong with the compiler's answer, or None."""
    if expected is None:
        return run.stderr if run.returncode != 0 else None
    if run.returncode == 0:
        return "it compiles"
    first_error = re.search(r"\berror\b.*\n?.*", run.stderr)[0]  # with the line of code that it quotes
    if not re.search(expected, first_error):
        return f"the first error is {first_error}"
    return f"the answer is long:\n{run.stderr}" if len(run.stderr.splitlines()) > MOST_LINES else None


def main():
    kind, *compiler = sys.argv[1:]
    failures = 0
    with tempfile.TemporaryDirectory() as scratch:
        prelude = Path(scratch, "prelude.hpp")
        prelude.write_text(PRELUDE)
        compiler.append("-std=c++20")
        if kind == "host":
            subprocess.run([*compiler, "-x", "c++-header", prelude], check=True)  # precompiled, for speed
            cases, source, options = HOST_CASES, Path(scratch, "case.cpp"), ["-fsyntax-only", "-include", prelude]
        else:
            options = ["--extended-lambda", "-c", "-o", Path(scratch, "case.o"), "-include", prelude]
            cases, source = CUDA_CASES, Path(scratch, "case.cu")
        for name, body, expected in cases:
            start = time.monotonic()
            source.write_text(f"void misuse() {{ {body} }}\n")
            fault = fault_in(subprocess.run([*compiler, *options, source], capture_output=True, text=True), expected)
            if fault:
                print(f"{body}\n  expected: {expected}\n  but {fault}")
                failures += 1
            # GoogleTest's format, so that each case is counted.
            print(f"[ {'FAILED' if fault else 'OK':>8} ] {name} ({1e3 * (time.monotonic() - start):.0f} ms)")
    if failures:
        sys.exit(f"{failures} mistakes were not explained")


if __name__ == "__main__":
    main()
