#!/usr/bin/env python3
"""Times viewfuse, a plain copy and the installed peers on lists of workloads, and writes a table and a plot."""

import argparse
import hashlib
import importlib.util
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import peers
import programs as random_programs
import report
import translate
import workloads
from workloads import Workload

HERE = Path(__file__).resolve().parent
CASES_A_PROGRAM = 12
EIGEN = "eigen3 >= 5"
TWINS = ("numpy", "opencv", "torch", "torch.compile")  # the peers of real jobs


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lists", nargs="*", type=Path, help="workload lists, or programs in features/ and jobs/")
    parser.add_argument("--draw", nargs=2, type=int, metavar=("SEED", "COUNT"), help="add a list of random chains")
    parser.add_argument("--programs", nargs=2, type=int, metavar=("SEED", "COUNT"), help="add random programs")
    parser.add_argument("--bytes", type=float, default=360e6, help="of each drawn source")
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda" if shutil.which("nvidia-smi") else "cpu")
    parser.add_argument(
        "--peers", nargs="*", choices=[*peers.MODULES, "eigen", "opencv"], help="by default all that are installed"
    )
    parser.add_argument("--arch", default="native", help="for nvcc")
    parser.add_argument("--build-only", action="store_true")
    parser.add_argument("--out", type=Path, default=HERE.parent / "build-benchmarks")
    return parser.parse_args()


def installed_peers(device: str) -> list[str]:
    unsuited = "cupy" if device == "cpu" else "numpy"
    found = [peer for peer, module in peers.MODULES.items() if peer != unsuited and importlib.util.find_spec(module)]
    if device == "cpu" and importlib.util.find_spec("cv2"):
        found.append("opencv")
    has_eigen = device == "cpu" and subprocess.run(["pkg-config", "--exists", EIGEN], check=False).returncode == 0
    return [*found, "eigen"] if has_eigen else found


def cccl_dirs() -> list[str]:
    if shutil.which("nvcc"):
        return subprocess.check_output([HERE.parent / "packaging/toolkit_dirs.py", "headers"], text=True).splitlines()
    return [str(place) for place in (HERE.parent / ".venv").glob("**/include/cccl")]  # where scripts/setup puts it


def compiler(options: argparse.Namespace) -> list[str]:
    common = [
        "-std=c++20",
        "-DNDEBUG",
        *(f"-I{HERE / place}" for place in (".", "features", "jobs", "../include")),
    ]
    if options.device == "cuda":
        return ["nvcc", "-O3", f"-arch={options.arch}", "--extended-lambda", *common, "-x", "cu"]
    cccl = [f"-isystem{place}" for place in cccl_dirs()]
    return [*shlex.split(os.environ.get("CXX", "g++")), "-O2", "-fopenmp", *common, *cccl, "-x", "c++"]


def build(command: list[str], source: str, out: Path) -> Path:
    """Compiles a program, unless one from the same command, source and headers is there."""
    headers = sorted([*HERE.rglob("*.hpp"), *(HERE.parent / "include").rglob("*.hpp")])
    flags = [word for word in command if not word.startswith("-I")]
    program = (
        out / hashlib.sha256("".join([*flags, source, *(h.read_text() for h in headers)]).encode()).hexdigest()[:16]
    )
    if not program.exists():
        program.with_suffix(".cu").write_text(source)
        subprocess.run([*command, program.with_suffix(".cu"), "-o", program], check=True)
        print("built", program, file=sys.stderr)
    return program


def sources(cases: list[Workload], contestant: str) -> list[str]:
    return [
        translate.program(cases[k : k + CASES_A_PROGRAM], contestant) for k in range(0, len(cases), CASES_A_PROGRAM)
    ]


def measure(command: list[str], timings: report.Timings, cases: list[Workload]) -> None:
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdin and process.stdout
        with process.stdin:
            process.stdin.writelines(
                f"{w.name}|{w.element}|{','.join(map(str, w.shape))}|{w.expression}\n" for w in cases
            )
        for line in process.stdout:
            print(line, end="", file=sys.stderr)
            case, contestant, microseconds = line.split("\t")
            timings.setdefault(case, {})[contestant] = float(microseconds)
    if process.returncode != 0:
        raise SystemExit(f"{shlex.join(command)} failed")


def measure_jobs(program: Path, twin_peers: list[str], device: str, timings: report.Timings) -> None:
    with tempfile.TemporaryDirectory(dir=program.parent) as folder:
        measure(["env", f"BENCH_ARRAYS={folder}", str(program)], timings, [])
        for peer in twin_peers:
            measure([sys.executable, str(HERE / "time_twins.py"), peer, device, folder, *timings], timings, [])


def main() -> None:
    options = arguments()
    paths: list[Path] = options.lists or (
        [] if options.draw or options.programs else sorted((HERE / "lists").glob("*.txt"))
    )
    lists = {path.stem: workloads.read(path) for path in paths if path.suffix != ".cu"}
    if options.draw:
        lists["drawn"] = workloads.draw(options.draw[0], options.draw[1], options.bytes)
    chosen = installed_peers(options.device) if options.peers is None else options.peers
    compiled = ["viewfuse", *(peer for peer in chosen if peer == "eigen")]
    code = {title: [text for name in compiled for text in sources(cases, name)] for title, cases in lists.items()}
    code |= {path.stem: [path.read_text()] for path in paths if path.suffix == ".cu"}
    if options.programs:
        code["programs"] = random_programs.draw(options.programs[0], options.programs[1], options.bytes)

    options.out.mkdir(parents=True, exist_ok=True)
    command = compiler(options)
    if "eigen" in chosen:
        command += ["-isystem", subprocess.check_output(["pkg-config", "--cflags", EIGEN], text=True).strip()[2:]]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        builds = {
            title: [pool.submit(build, command, text, options.out) for text in texts] for title, texts in code.items()
        }
    programs = {title: [future.result() for future in futures] for title, futures in builds.items()}
    if options.build_only:
        return

    device = options.device
    results: dict[str, report.Timings] = {title: {} for title in programs}
    jobs = {path.stem for path in paths if path.resolve().parent == HERE / "jobs"}
    for title, timings in results.items():
        if title in jobs:
            measure_jobs(programs[title][0], [peer for peer in chosen if peer in TWINS], device, timings)
            continue
        for program in programs[title]:
            measure([str(program)], timings, [])
        for peer in chosen:
            if title in lists and peer in peers.MODULES:
                measure([sys.executable, str(HERE / "peers.py"), peer, device], timings, lists[title])

    tables = "\n".join(report.table(title, timings) for title, timings in results.items())
    print(tables)
    (options.out / f"{device}.md").write_text(tables, encoding="utf-8")
    if lists and importlib.util.find_spec("matplotlib"):
        report.plot({title: results[title] for title in lists}, options.out / f"{device}.png")


if __name__ == "__main__":
    main()
