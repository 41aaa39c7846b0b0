"""A user's job that can be slow, large or broken on request, and leaves a mark for each task."""

import os
import random
import time
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

import triptych


@dataclass
class Config:
    tasks: int = 4
    salt: int = 0
    pause: float = 0.0
    padding: int = 0
    memory: int = 0
    marks: str = ""
    note: str = ""
    file: triptych.InputFile | None = None


def work(cfg, number):
    if cfg.marks:
        Path(cfg.marks, f"{number}-{os.getpid()}-{os.getppid()}-{time.time_ns()}").write_text(
            os.environ["HOME"]
        )
        if Path(cfg.marks, f"../break-{cfg.salt}").exists():
            raise ValueError(f"salt {cfg.salt} is broken")
        while number >= 100 and Path(cfg.marks, "../hold").exists():
            time.sleep(0.1)
    time.sleep(cfg.pause)
    text = cfg.file.text() if cfg.file else cfg.note
    padding = random.Random(number).randbytes(cfg.padding)
    return {"value": number * number + cfg.salt, "text": text, "padding": padding}


async def plan(cfg, run):
    calls = ((cfg, number) for number in range(cfg.tasks))
    async for row in run.stream(work, calls, memory=cfg.memory):
        run.emit("values", row)


SCHEMA = pa.schema({"value": pa.int64(), "text": pa.string(), "padding": pa.binary()})
JOB = triptych.Job("probe", Config, {"values": SCHEMA}, plan)
