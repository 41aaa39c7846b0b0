"""This folder is put on the PYTHONPATH of tasks, so that the Pythons they start report."""
