"""wickra-backtest as a `cmd:` engine.

pip install wickra-backtest
pytest --wickra-engine="cmd:python driver.py"
"""

import json
import sys
from typing import Any

import wickra_backtest


def answer(request: dict[str, Any]) -> dict[str, Any]:
    if "data" in request:
        return {"error": "this driver takes candles only"}
    try:
        report = wickra_backtest.run(
            **request["candles"], spec=request["strategy"], capital=request["capital"]
        )
    except ValueError as error:
        return {"error": str(error)}
    return {"report": report, "version": wickra_backtest.__version__}


for line in sys.stdin.buffer:  # As bytes, since text would be read in the locale's encoding.
    request = json.loads(line)
    print(json.dumps({"id": request["id"]} | answer(request)), flush=True)
