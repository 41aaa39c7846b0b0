"""A competition as its users describe it, and how that becomes stages to play."""
