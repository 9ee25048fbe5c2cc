"""A case's tables as wickra-backtest's side feeds. docs/feeds.md has the rules.

The engine takes one item for each bar and checks no time, so all alignment is done here.

    needs, bar_times -> reference, trades, books, derivs, sections -> align -> request
                                                                            -> review
"""
