"""Tables and candles, and how the bytes of a file become them.

    unpack -> formats/ -> selection -> to_table -> Table -> bars -> Candles

`formats/` gives a raw table of cells, `selection` says which of them count, and `to_table` gives
them their meaning with `times/`, `cells` and `volume`. Candles are a view of the table.

Nothing here imports pyarrow until a file needs it.
"""

from pytest_wickra.data.candles import Candles
from pytest_wickra.data.options import ReadOptions, parse_options
from pytest_wickra.data.table import Table

__all__ = ["Candles", "ReadOptions", "Table", "parse_options"]
