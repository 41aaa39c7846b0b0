"""What tasks are told of GPUs, and what happens when one fills up. The GPUs are stand-ins."""

from tests.support import function, values

FILLS_THE_GPU = """Path(f'using{n}').touch()
time.sleep(0.5)
is_crowded = len(list(Path().glob('using*'))) > 1
time.sleep(0.2)
Path(f'using{n}').unlink()
if is_crowded or n == 3: raise RuntimeError('CUDA out of memory. Tried to allocate 50 GiB')
return n"""


def test_a_task_that_ran_out_of_memory_beside_others_is_tried_again_alone(cli):
    job = function(FILLS_THE_GPU, "import time\nfrom pathlib import Path")
    status, _, err = cli("run", "-m", job, "job.n=1,2,3", "executor.workers=2", "ignore=[.]")
    assert (status, values()) == (1, [1, 2]) and "runs again alone" in err


def test_jax_takes_only_its_share_of_a_gpu(sweep, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0")
    job = function("return os.getenv('XLA_PYTHON_CLIENT_MEM_FRACTION', 'all')", "import os")
    sweep(job, "resources.gpus=0.25"), sweep(job, "resources.gpus=1", "out=whole")
    assert 0.15 < float(values()[0]) < 0.25 and values(out="whole") == ["all"]


def test_a_result_from_without_a_gpu_is_not_given_to_a_task_that_has_one(sweep, monkeypatch):
    job = function("return bool(os.getenv('CUDA_VISIBLE_DEVICES'))", "import os")
    plain = function("return n", file="plain.py")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    sweep(job), sweep(plain), monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0")
    assert sweep(plain) == 0
    for words, has_one in (([], True), (["resources.gpus=0"], False), (["resources.gpus=1"], True)):
        sweep(job, *words)
        assert values() == [has_one]
