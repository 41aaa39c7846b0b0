"""Ordinary settings and results are not taken for secrets, and a later step gets real values."""

import itertools

import triptych
from tests.support import function, rows, values, write
from triptych.secrecy.vault import Vault

PROTEIN = "MKVAKIAVLGASGGIGQPLSLLLKNSPLV"
KEYS = """
max_tokens n_tokens eos_token pad_token mask_token unk_token cls_token target_token start_token
stop_token special_token token_type token_budget tokenizer next_token key_dim key_size num_keys
key_padding sort_key group_key primary_key cache_key obs_key batch_key layer_key rng_key prng_key
key metric_key monitor_key data_key high_pass low_pass band_pass n_pass first_pass forward_pass
two_pass filter_pass qc_pass bypass passes passage passband compass multi_pass signal signal_type
signature design sig_level significance secretion secretase secretome secreted_protein author
authority access access_pattern accession credit private_dims privacy_budget hash_bits salt
salt_mM seed_sequence session subject_id sample_id run_id barcode primer motif sequence peptide
guide_rna smiles inchi_key checkpoint model_name revision dataset url window wavelet cipher
"""
VALUES = [
    *(0.5, 1.25, 3, 4096, 123456789012, 1e-12, True, [0.5, 40.0]),
    *("cat", "[CLS]", "<|endoftext|>", "</s>", "butterworth", "db4", "hann", "0.5", "12345678"),
    *("cell_type", "X_pca", "val/loss", "blackmanharris", "factorial_2x2", "sub-01", "PASS"),
    *(PROTEIN, "MASIAKIALLDEGHKQWERTYASIAQWERTYIPASDFGH", "ACGTTGCAACGTAGCTAGCTAGGATCCA"),
    *("BRCA1", "TP53", "ENSG00000139618", "NM_000546.6", "GSE12345", "sk-learn", "CC(=O)OC1=CC"),
    *("BSYNRYMUTXBXSQ-UHFFFAOYSA-N", "bert-base-uncased", "meta-llama/Llama-3.1-8B", "resnet50"),
    *("https://example.org/q?signal=eeg&design=factorial_2x2", "s3://bucket/data/train.parquet"),
    *("task-rest_run-01_bold.nii.gz", "the secret of the forward pass", "2024-01-01T12:00:00"),
]


def test_no_ordinary_key_or_value_is_withheld():
    alarms = [
        (key, value)
        for key, value in itertools.product(KEYS.split(), VALUES)
        if Vault().mask(f"job.{key}", value, None) != value
    ]
    assert len(KEYS.split()) * len(VALUES) > 3000 and alarms == []


def test_results_logs_and_files_of_ordinary_words_stay_whole(sweep):
    body = "print(text := repr(locals())[-170:])\n(out / 'a.txt').write_text(text)\nreturn text"
    keys = f"out: triptych.Folder, n_pass=3, target_token='cat', protein={PROTEIN!r}, "
    keys += "url='https://example.org/?signal=eeg&design=factorial_2x2'"
    sweep(function(body, "import triptych", keys))
    results = triptych.load("latest")
    assert "withheld" not in results.manifest and PROTEIN in values()[0]
    assert (
        results.file(0, "a.txt").read_text()
        == values()[0]
        == rows(results, "tasks")[0]["log"].strip()
    )


def test_a_later_step_computes_with_real_values(cli):
    write(
        "steps.py",
        f"""import pandas as pd
def make(high_pass=0.5, password="x"):
    return {{"protein": {PROTEIN!r}, "echo": password}}
def use(made: pd.DataFrame):
    return dict(sum=made.job_high_pass.sum(), length=len(made.protein[0]), n=len(made.echo[0]))
""",
    )
    write(
        "mine/experiment/s.yaml",
        "steps:\n  make: {job: 'steps.py:make', job.high_pass: '0.5,1.25', "
        "job.password: aZ3kk9Qw2}\n"
        "  use: {job: 'steps.py:use', job.made: make}\n",
    )
    ended = cli("run", "experiment=s", "--config-dir", "mine", "name=s")
    assert ended.status == 0, ended.err
    assert rows(triptych.load("s-use"), "results") == [
        {"point": 0, "sum": 1.75, "length": 29, "n": 9}
    ]
    assert values("echo", "s-make") == ["<withheld job.password>"] * 2
