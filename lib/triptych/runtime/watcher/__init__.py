"""The watcher: the parent of a template, which traces the system calls below it."""
