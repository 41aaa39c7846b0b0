"""The board: a local web page on the runs in `out`, which only reads."""
