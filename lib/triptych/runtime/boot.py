"""The text that another Python is started with. It fetches Triptych, and then serves the driver.

Any version of Python must be able to read this file, so that an old one can say that it is too old.
"""

import sys

if __name__ == "__main__":
    if sys.hexversion < 0x030A0000:
        sys.exit("it is Python " + sys.version.split()[0] + ", and tasks need 3.10 or later")
    if sys.path[0] == "":
        del sys.path[0]
    import os

    caches = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    home = os.path.join(caches, "triptych", "copies", sys.argv[1])
    # A wrapper may print a greeting first, so the driver looks for this line.
    os.write(1, b"\ntriptych: here\n" if os.path.isdir(home) else b"\ntriptych: send\n")
    if sys.stdin.buffer.read(1) == b"z":
        import atexit
        import io
        import shutil
        import tempfile
        import zipfile

        archive = sys.stdin.buffer.read(int(sys.stdin.buffer.readline()))
        try:
            os.makedirs(os.path.dirname(home), exist_ok=True)
            draft = tempfile.mkdtemp(dir=os.path.dirname(home))
        except OSError:  # a container's home is often read-only
            draft = home = tempfile.mkdtemp(prefix="triptych")
        atexit.register(shutil.rmtree, draft, True)
        zipfile.ZipFile(io.BytesIO(archive)).extractall(draft)
        try:  # noqa: SIM105
            os.rename(draft, home)
        except OSError:  # another process was first
            pass
    sys.path.insert(0, home)
    __import__("triptych.worker.bridge").worker.bridge.serve()
