"""The `triptych` command line: its arguments, its commands and what they print."""
