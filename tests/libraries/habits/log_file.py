import logging
import os
import tempfile


def f(k: int):
    d = tempfile.mkdtemp()
    logging.basicConfig(filename=d + "/log.txt", level=logging.INFO)
    logging.info("loss %d", k)
    return open(d + "/log.txt").read() if os.listdir(d) else "no log file"
