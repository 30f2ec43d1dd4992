#!/usr/bin/env python3
"""Checks that the C++ in README.md and docs/ is compiled.

Each paragraph of a ```cpp block must stand, indentation aside, in one and the same file of examples/.
"""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BLOCK = re.compile(r"^ *```(?:cpp|c\+\+|cuda)\n(.*?)^ *```", re.MULTILINE | re.DOTALL)


def unindented(code: str) -> str:
    """With a newline at each end, so that only whole lines match."""
    return "".join(f"\n{line.strip()}" for line in code.strip().splitlines()) + "\n"


def main() -> None:
    examples = [unindented(path.read_text()) for path in (ROOT / "examples").glob("*.*")]
    faults = []
    for page in [*ROOT.glob("README.md"), *sorted(ROOT.glob("docs/*.md"))]:
        text = page.read_text()
        for block in BLOCK.finditer(text):
            paragraphs = [unindented(paragraph) for paragraph in block[1].split("\n\n")]
            if not any(all(paragraph in example for paragraph in paragraphs) for example in examples):
                line = text.count("\n", 0, block.start()) + 1
                faults.append(f"{page.relative_to(ROOT)}:{line}: this snippet is in no file of examples/")
    if faults:
        sys.exit("\n".join(faults))


if __name__ == "__main__":
    main()
