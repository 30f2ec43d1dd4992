#!/usr/bin/env python3
"""Builds torch_extension.cu, and checks it on a strided tensor, on a stream of its own and in a CUDA graph."""

from pathlib import Path
from typing import Any

import torch
from torch.utils import cpp_extension

HERE = Path(__file__).resolve().parent


def expected(u: Any) -> Any:
    return u.roll(1, 0) + u.roll(-1, 0) + u.roll(1, 1) + u.roll(-1, 1) - 4 * u


def main() -> None:
    cpp_extension.load(
        "viewfuse_example",
        [str(HERE / "torch_extension.cu")],
        extra_include_paths=[str(HERE.parent / "include")],
        extra_cuda_cflags=["-std=c++20", "-O2"],
        is_python_module=False,
    )
    laplacian = torch.ops.viewfuse_example.laplacian
    with torch.cuda.stream(torch.cuda.Stream()):
        image = torch.rand(2000, 3000, device="cuda").T[1:, ::2]
        torch.testing.assert_close(laplacian(image), expected(image))

        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            result = laplacian(image)
        image.normal_()
        graph.replay()
        torch.testing.assert_close(result, expected(image))
    print("The operator agrees with PyTorch")


if __name__ == "__main__":
    main()
