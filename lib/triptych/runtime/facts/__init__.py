"""The facts behind a result: how they are recorded, and whether they still hold."""
