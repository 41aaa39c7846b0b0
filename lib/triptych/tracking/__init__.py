"""Code that no file holds: hashing it, sending it, and loading the user's modules."""
