"""Asks toolkit_dirs.py, the one argument, about each supplier's layout of the toolkit, through a stand-in for nvcc."""

import subprocess
import sys
import tempfile
from pathlib import Path

# Under the prefix: nvcc's TOP, the directory that holds include/ and lib/, and the name that nvcc's -L gives to lib/.
LAYOUTS = {
    "NVIDIA": (".", "targets/x86_64-linux", "lib"),
    "conda-forge": ("targets/sbsa-linux", "targets/sbsa-linux", "lib"),
    "pip": (".", ".", "lib64"),
}


def check(prefix: Path, top: str, target: str, linked: str) -> None:
    (prefix / "bin").mkdir()
    (prefix / target / "lib").mkdir(parents=True)
    (prefix / target / "lib/libcudart_static.a").touch()
    spelled = f"{prefix}/bin/../{target}"
    plan = f"""#$ TOP={prefix}/bin/../{top}
#$ LD_LIBRARY_PATH={prefix}/bin/../{top}/lib:
#$ INCLUDES="-I{spelled}/include"
#$ SYSTEM_INCLUDES="-isystem" "{spelled}/include/cccl"
#$ LIBRARIES=  "-L{spelled}/{linked}/stubs" "-L{spelled}/{linked}"
"""
    nvcc = [sys.executable, "-c", f"import sys; sys.stderr.write({plan!r})"]
    answers = {
        "root": [top],
        "headers": [f"{target}/include", f"{target}/include/cccl"],
        "libraries": [f"{target}/lib"],
    }
    for question, expected in answers.items():
        found = subprocess.check_output([sys.executable, sys.argv[1], question, *nvcc], text=True).splitlines()
        assert found == [str(prefix / place) for place in expected], found


for supplier, layout in LAYOUTS.items():
    with tempfile.TemporaryDirectory(prefix=f"{supplier} toolkit") as directory:
        check(Path(directory), *layout)
