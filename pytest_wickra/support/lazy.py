"""Lets a package offer names whose modules are imported only on first use."""

from collections.abc import Callable, Mapping
from importlib import import_module
from typing import Any


def lazy_names(package: str, module_of_name: Mapping[str, str]) -> Callable[[str], Any]:
    """A `__getattr__` for the package."""

    def load(name: str) -> Any:
        if name not in module_of_name:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(import_module(f"{package}.{module_of_name[name]}"), name)

    return load
