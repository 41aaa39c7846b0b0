"""The code that runs inside the tasks' Python. It imports nothing but the standard library."""
