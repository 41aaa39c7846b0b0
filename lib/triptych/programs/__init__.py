"""Runs other people's programs as jobs. These modules run in the task process."""
