"""Prints 'N passed, N failed, N skipped' from Meson's JSON test log, counting each case inside a test program."""

import json
import re
import sys
from collections import Counter
from pathlib import Path

# GoogleTest's line for one finished case. The list at the end of its output has no times, so nothing counts twice.
CASE = re.compile(r"^\[ +(OK|FAILED|SKIPPED) +\] .* \(\d+ ms\)$", re.MULTILINE)


def count_cases(result: str, output: str) -> Counter[str]:
    cases = Counter[str](CASE.findall(output))
    outcome = {"OK": "OK", "SKIP": "SKIPPED"}.get(result, "FAILED")
    # A script that lists no cases is one, and so is a crash between cases.
    if not cases or (outcome == "FAILED" and not cases["FAILED"]):
        cases[outcome] += 1
    return cases


def main() -> None:
    programs = map(json.loads, Path(sys.argv[1]).read_text().splitlines())
    total = sum((count_cases(program["result"], program.get("stdout", "")) for program in programs), Counter[str]())
    print(f"{total['OK']} passed, {total['FAILED']} failed, {total['SKIPPED']} skipped")


if __name__ == "__main__":
    main()
