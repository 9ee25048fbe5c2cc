"""Runs the corpus and the simulator's digests on Linux aarch64, under qemu.

python -m scripts.platforms.arm [PYTEST ARGUMENTS]
"""

import shlex
import subprocess
import sys

from scripts.dev import ROOT
from scripts.platforms import foreign

FOLDER = foreign.folder_of("arm")
CONDA = FOLDER / "conda"
PYTHON = CONDA / "bin" / "emulated-python"
PROGRAMS = {"qemu-aarch64": "qemu-user"}
# pip takes each of these tags literally, and tries no older one.
WHEEL_PLATFORMS = [f"manylinux_2_{glibc}_aarch64" for glibc in range(17, 29)]
# What runs unless the arguments name other tests.
SELECTION = (
    "--override-ini=testpaths=cases tests/market/test_released.py",
    "--ignore=tests/released",  # Or the plugin warns that the suite there is not collected.
)


def set_up() -> None:
    foreign.fetch_python(CONDA, "linux-aarch64", "sysroot_linux-aarch64>=2.28", "libstdcxx")
    packages = CONDA / "lib" / f"python{foreign.PYTHON_VERSION}" / "site-packages"
    install = "--no-compile", "--upgrade", "--target", packages
    foreign.pip("install", WHEEL_PLATFORMS, *install, *foreign.requirements())
    foreign.pip("install", WHEEL_PLATFORMS, *install, "--no-deps", "--editable", ".")
    write_launcher()


def write_launcher() -> None:
    """Python takes it for `sys.executable`, so the processes that it starts are emulated too."""
    command = [
        *("qemu-aarch64", "-L", CONDA / "aarch64-conda-linux-gnu" / "sysroot"),
        *("-E", f"LD_LIBRARY_PATH={CONDA / 'lib'}", "-0", PYTHON, CONDA / "bin" / "python"),
    ]
    PYTHON.write_text(f'#!/bin/sh\nexec {shlex.join(map(str, command))} "$@"\n', encoding="utf-8")
    PYTHON.chmod(0o755)


def main(*arguments: str) -> None:
    foreign.require(PROGRAMS)
    foreign.set_up_once(FOLDER, set_up, __file__)
    sys.exit(subprocess.call([PYTHON, "-m", "pytest", *SELECTION, *arguments], cwd=ROOT))


if __name__ == "__main__":
    main(*sys.argv[1:])
