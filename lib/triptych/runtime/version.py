"""Triptych's version number."""

VERSION = "1.2.0"
