"""Runs the tests and the corpus on Windows' Python and C runtime, under Wine.

python -m scripts.platforms.windows [PYTEST ARGUMENTS]
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from scripts.dev import ROOT
from scripts.platforms import foreign

FOLDER = foreign.folder_of("windows")
CONDA, PREFIX, VENV, WHEELS = (FOLDER / name for name in ("conda", "wine", "venv", "wheels"))
PYTHON = VENV / "Scripts" / "python.exe"
PROGRAMS = {"wine": "wine wine64", "ld": "binutils", "unshare": "util-linux", "ip": "iproute2"}
OVERRIDES = (
    "ucrtbase=n,b",  # Microsoft's C runtime, whose math functions are the ones to test.
    "mscoree,mshtml=",  # Wine would offer to download them.
    "winedbg.exe=",  # An engine that crashes must not wait for a debugger.
    "mountmgr.sys=",  # Every `stat` would ask it for the drive's serial number, which is slow.
)
# A network of its own, with only loopback, which asyncio needs on Windows.
OFFLINE = "unshare", "--net", "--map-root-user", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"


def windows_path(path: Path) -> str:
    return "Z:" + str(path).replace("/", "\\")


def wine(*command: str | Path) -> None:
    # Wine passes on its environment, and this machine's settings mean nothing on Windows.
    passed_on = ("PATH", "HOME", "HYPOTHESIS_PROFILE")
    environment = {name: os.environ[name] for name in passed_on if name in os.environ} | {
        "LC_ALL": "C.UTF-8",  # Any file name can be stored, and the code page is 1252.
        "WINEPREFIX": str(PREFIX),
        "WINEDEBUG": "-all",
        "WINEDLLOVERRIDES": ";".join(OVERRIDES),
        "WINEPATH": ";".join(map(windows_path, [CONDA, CONDA / "Library" / "bin"])),
    }
    # Output goes through a pipe, as on a build server: Wine's console would take over the terminal.
    with subprocess.Popen(
        [*OFFLINE, "wine", *command],
        cwd=ROOT,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    ) as process:
        assert process.stdout
        while output := os.read(process.stdout.fileno(), 65_536):
            sys.stdout.buffer.write(output)
            sys.stdout.buffer.flush()
    if process.returncode:
        sys.exit(process.returncode)


def set_up() -> None:
    foreign.fetch_python(CONDA, "win-64", "nodejs")
    for name in ("lib", "bin"):  # Laid out for Linux, and Wine would take `lib` for `Lib`.
        shutil.rmtree(CONDA / name, ignore_errors=True)
    (CONDA / "DLLs" / "_wmi.pyd").unlink()  # It aborts Wine 8, and `platform` does without it.
    # pip reads `sys_platform == "win32"` for this machine, and so would leave out colorama.
    wheels = [*foreign.requirements(), "colorama", "editables"]
    foreign.pip("download", ["win_amd64"], "--dest", WHEELS, *wheels)

    wine("wineboot", "--init")
    wine("winecfg", "-v", "win10")
    add_process_prng()
    wine(CONDA / "python.exe", "-m", "venv", windows_path(VENV))
    # Wine 8 has only a stub of CopyFile2. Without it, shutil copies files by itself.
    startup = VENV / "Lib" / "site-packages" / "wine.pth"
    startup.write_text("import _winapi; vars(_winapi).pop('CopyFile2', None)\n", encoding="utf-8")
    wine(
        *(PYTHON, "-m", "pip", "install", "--quiet", "--no-compile", "--no-index"),
        *("--find-links", windows_path(WHEELS), "--editable", ".[dev]"),
    )
    shutil.rmtree(WHEELS)


def add_process_prng() -> None:
    """Wheels that are built with Rust call ProcessPrng. Wine 8 has it only under an older name."""
    library = PREFIX / "drive_c" / "windows" / "system32" / "bcryptprimitives.dll"
    if library.exists():
        return
    exports = FOLDER / "bcryptprimitives.def"
    exports.write_text("EXPORTS\nProcessPrng=advapi32.SystemFunction036\n", encoding="utf-8")
    foreign.run("ld", "-m", "i386pep", "--shared", "--entry=0", "-o", library, exports)


def main(*arguments: str) -> None:
    foreign.require(PROGRAMS)
    foreign.set_up_once(FOLDER, set_up, __file__)
    wine(PYTHON, "-m", "pytest", *arguments)


if __name__ == "__main__":
    main(*sys.argv[1:])
