#!/usr/bin/env python3
"""Asks nvcc where its toolkit keeps things, as NVIDIA's installer, conda-forge and pip each have their own layout."""

import argparse
import os
import re
import shlex
import subprocess
from pathlib import Path


def nvcc_settings(nvcc: list[str]) -> dict[str, str]:
    plan = subprocess.run([*nvcc, "--dryrun", "-E", "-x", "cu", os.devnull], capture_output=True, text=True, check=True)
    return dict(re.findall(r"^#\$ (\w+)=(.*)$", plan.stderr, re.MULTILINE))


def root(settings: dict[str, str]) -> list[str]:
    return [settings["TOP"]]


def headers(settings: dict[str, str]) -> list[str]:
    flags = shlex.split(settings.get("INCLUDES", "")) + shlex.split(settings.get("SYSTEM_INCLUDES", ""))
    return [flag.removeprefix("-I") for flag in flags if flag != "-isystem"]


def libraries(settings: dict[str, str]) -> list[str]:
    """The directory of the CUDA runtime, or none if the linker finds that by itself."""
    linked = [flag.removeprefix("-L") for flag in shlex.split(settings.get("LIBRARIES", ""))]
    loaded = settings.get("LD_LIBRARY_PATH", "").split(":")  # pip's nvcc has the right one only here
    return [place for place in linked + loaded if Path(place, "libcudart_static.a").is_file()][:1]


def main() -> None:
    questions = {"root": root, "headers": headers, "libraries": libraries}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("question", choices=questions)
    parser.add_argument("nvcc", nargs=argparse.REMAINDER, help="the command that runs it; by default nvcc")
    options = parser.parse_args()
    for place in questions[options.question](nvcc_settings(options.nvcc or ["nvcc"])):
        print(os.path.normpath(place))


if __name__ == "__main__":
    main()
