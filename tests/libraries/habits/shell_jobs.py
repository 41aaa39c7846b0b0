import subprocess


def f(k: int):
    script = "for i in $(seq 200); do [ -f /bin/sh ] || continue; echo x & done | wc -l"
    return int(subprocess.check_output(["sh", "-c", script]))
