"""What runs inside the Python of the tasks. It imports nothing but the standard library."""
