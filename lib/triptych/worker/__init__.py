"""The task process, which runs a job's tasks apart from the driver, and its watcher."""
