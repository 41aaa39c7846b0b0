"""Environments and packages for the tests to run in. None of them holds Triptych."""

import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

from tests.support import ROOT, require, write


def bare(name="env", **modules):
    """A virtual environment with no library but some modules, each given as (version, text)."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", name], check=True)
    for module, (version, text) in modules.items():
        install(name, module, version, text)
    return name


def install(environment, module, version, text):
    site = next(Path(environment).glob("lib/*/site-packages"))
    for old in site.glob(f"{module}-*"):
        shutil.rmtree(old)
    shutil.rmtree(site / "__pycache__", ignore_errors=True)
    for name, content in _files(module, version, text).items():
        write(site / name, content)


def publish(monkeypatch, **modules):
    """Makes a package index in a folder, and has uv look nowhere else."""
    Path("index").mkdir(exist_ok=True)
    for module, versions in modules.items():
        for version, text in versions.items():
            with zipfile.ZipFile(f"index/{module}-{version}-py3-none-any.whl", "w") as wheel:
                for name, content in _files(module, version, text).items():
                    wheel.writestr(name, content)
    write("uv.toml", f"no-index = true\nfind-links = ['{Path('index').absolute()}']\n")
    monkeypatch.setenv("UV_CONFIG_FILE", str(Path("uv.toml").absolute()))
    monkeypatch.setenv("UV_OFFLINE", "1")
    monkeypatch.setenv("XDG_CACHE_HOME", str(Path("cache").absolute()))


def _files(module, version, text):
    info = f"{module}-{version}.dist-info"
    files = {
        f"{module}.py": text,
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {module}\nVersion: {version}\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    return files | {f"{info}/RECORD": "".join(f"{n},,\n" for n in (*files, f"{info}/RECORD"))}


def old_and_new():
    """NumPy 1.26 and pandas 2.2 on Python 3.10, and the newest of both on 3.13."""
    pair = [ROOT / ".venv-others" / name for name in ("old", "new")]
    require(all(path.exists() for path in pair), "the environments of `make test-libraries`")
    return [str(path) for path in pair]


def container(*binds):
    """The command that starts this Python in bubblewrap, which sees neither Triptych nor /tmp."""
    require(shutil.which("bwrap"), "bubblewrap")
    python, here = Path(sys.executable).resolve(), Path.cwd()
    shown = {"/usr", "/lib", "/lib64", "/bin", sys.base_prefix}
    words = [word for path in sorted(shown) for word in ("--ro-bind-try", path, path)]
    words += ["--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp", "--bind", here, here, *binds]
    return " ".join(map(str, ["bwrap", "--unshare-all", *words, python]))
