"""From a raw table to a `Table`, and from that to candles. docs/tables.md has the rules."""
