"""Tournament formats, each played many times over on counter-based luck."""
