import logging
import os
import tempfile


def f(k: int):
    d = tempfile.mkdtemp()
    log = logging.getLogger("train")
    log.setLevel(logging.INFO)
    if not log.handlers:
        log.addHandler(logging.FileHandler(d + "/log.txt"))
    log.info("loss %d", k)
    return open(d + "/log.txt").read() if os.listdir(d) else "no log file"
