import ctypes
import os
import subprocess


def f(k: int):
    os.makedirs("build", exist_ok=True)
    open("build/m.c", "w").write("int g(){return N;}")
    subprocess.run(["gcc", "-shared", f"-DN={k}", "-o", "build/m.so", "build/m.c"], check=True)
    return ctypes.CDLL("./build/m.so").g()
