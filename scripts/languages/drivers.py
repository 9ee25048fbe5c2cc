"""What each language needs, and how its driver is built and started."""

import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass


@dataclass(frozen=True)
class Tool:
    how_to_get: str
    # A command that succeeds where the tool is, its input, and what it must print.
    probe: str
    stdin: bytes = b""
    prints: bytes = b""

    def is_present(self) -> bool:
        command = shlex.split(self.probe)
        if not shutil.which(command[0]):
            return False
        done = subprocess.run(command, input=self.stdin, capture_output=True)
        return done.returncode == 0 and re.match(self.prints, done.stdout) is not None


@dataclass(frozen=True)
class Driver:
    name: str
    # In docs/examples/languages. It is built in a copy, for which `{here}` stands in `command`.
    folder: str
    tools: tuple[Tool, ...]
    build: tuple[str, ...]
    command: str


_22_OR_NEWER = rb"\D*(2[2-9]|[3-9]\d)"
CARGO = Tool("Rust, from rustup or conda-forge's rust", "cargo --version")
WASM_TARGET = Tool(
    "Rust's wasm32-unknown-unknown target, from rustup or conda-forge's "
    "rust-std-wasm32-unknown-unknown",
    "rustc --target wasm32-unknown-unknown --crate-type lib --emit metadata=- -",
)
CC = Tool("a C compiler: Debian's gcc", "cc --version")
JSON_C = Tool("json-c: Debian's libjson-c-dev", "cc -E -", b"#include <json-c/json.h>")
CXX = Tool(
    "a C++ compiler and nlohmann/json: Debian's g++ and nlohmann-json3-dev",
    "c++ -E -x c++ -",
    b"#include <nlohmann/json_fwd.hpp>",
)
GO = Tool("Go: conda-forge's go", "go version")
JDK = Tool("JDK 22 or newer: conda-forge's openjdk", "java --version", prints=_22_OR_NEWER)
MAVEN = Tool("Maven: Debian's maven", "mvn --version")
NODE = Tool("Node 22 or newer: conda-forge's nodejs", "node --version", prints=_22_OR_NEWER)
DOTNET = Tool(
    ".NET 10: conda-forge's dotnet-sdk, with its lib/dotnet on PATH",
    "dotnet --version",
    prints=rb"10\.",
)
R = Tool("R and jsonlite: Debian's r-base-core and r-cran-jsonlite", "Rscript -e library(jsonlite)")
MAKE = Tool("make: Debian's make", "make --version")

_PYTHON = shlex.quote(sys.executable)
_C_LIBRARY = "cargo build --release --manifest-path ../c-library/Cargo.toml"

PYTHON = Driver("python", "python", (), (), f"{_PYTHON} {{here}}/driver.py")
DRIVERS = (
    PYTHON,
    Driver("rust", "rust", (CARGO,), ("cargo build --release",), "{here}/../target/release/driver"),
    Driver("go", "go", (CARGO, CC, GO), (_C_LIBRARY, "go build -buildvcs=false"), "{here}/driver"),
    Driver(
        "java",
        "java",
        (CARGO, JDK, MAVEN),
        (_C_LIBRARY, "mvn --batch-mode dependency:copy-dependencies"),
        "java --enable-native-access=ALL-UNNAMED -cp {here}/target/dependency/* {here}/Driver.java",
    ),
    Driver("node", "node", (NODE,), ("npm install --no-audit",), "node {here}/driver.mjs"),
    Driver(
        "c",
        "c",
        (CARGO, CC, JSON_C),
        (_C_LIBRARY, "cc driver.c -o driver -ljson-c -lwickra_backtest"),
        "{here}/driver",
    ),
    Driver(
        "cpp",
        "cpp",
        (CARGO, CXX),
        (_C_LIBRARY, "c++ -std=c++17 -O1 driver.cpp -o driver -lwickra_backtest"),
        "{here}/driver",
    ),
    Driver(
        "csharp",
        "csharp",
        (CARGO, DOTNET),
        (_C_LIBRARY, "dotnet build --output out --disable-build-servers"),
        "dotnet {here}/out/Driver.dll",
    ),
    Driver(
        "r",
        "r",
        (CARGO, CC, MAKE, R),
        (_C_LIBRARY, "R CMD SHLIB glue.c -lwickra_backtest"),
        "Rscript {here}/driver.R {here}/glue.so",
    ),
    Driver(
        "wasm",
        "wasm",
        (CARGO, WASM_TARGET, NODE),
        (f"{_C_LIBRARY} --target wasm32-unknown-unknown",),
        "node {here}/driver.mjs "
        "{here}/../target/wasm32-unknown-unknown/release/wickra_backtest.wasm",
    ),
)


def python_on(release: str) -> Driver:
    """The Python driver with another release of the engine, which it finds in its own folder."""
    install = f"{_PYTHON} -m pip install --no-deps --upgrade --target . wickra-backtest=={release}"
    return Driver(f"python-{release}", PYTHON.folder, (), (install,), PYTHON.command)
