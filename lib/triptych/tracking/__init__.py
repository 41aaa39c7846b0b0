"""What a result was computed from, and whether that still holds."""
