"""Copies the daily Google prices that come with backtesting.py into this folder."""

import shutil
from importlib.resources import files
from pathlib import Path

data = Path(__file__).parent / "datasets"
data.mkdir(exist_ok=True)
shutil.copyfile(files("backtesting") / "test" / "GOOG.csv", data / "GOOG.csv")
