import hashlib
import itertools
import json
import os
import re
import subprocess
import sys
import zipfile
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.grid import naive
from tests.grid.test_solving import KNOWN
from tests.support import rows
from triptych.jobs.grid.proof import check
from triptych.jobs.grid.proof.bundle import single_claim
from triptych.jobs.grid.solver.board import Board, drawn
from triptych.jobs.grid.stretch import annealing, certify, chains, frame
from triptych.jobs.grid.stretch.guess import guess
from triptych.jobs.grid.stretch.pieces import small_piece

ON_REQUEST = pytest.mark.skipif(
    not os.getenv("TRIPTYCH_TEST_ALL_GRIDS"), reason="takes minutes: set TRIPTYCH_TEST_ALL_GRIDS=1"
)


def value(formula, n, side=""):
    a, b, c = (Fraction(formula[side + name]) for name in "abc")
    return a * n * n + b * n + c


def exported(cli, results):
    assert cli("export", results.name, "-o", "proof.zip").status == 0
    zipfile.ZipFile("proof.zip").extractall("proof")
    return Path("proof")


def checked(folder):
    return subprocess.run(
        [sys.executable, "-I", folder / "check.py"], capture_output=True, text=True
    )


def random_prices(own, seed):
    draw = np.random.default_rng(seed).integers
    across, down = (draw(-9000, 9000, each.shape, np.int32) for each in annealing.no_prices(own))
    return frame.Prices(across[:, own.cuts], down)


@pytest.fixture
def _small_windows(monkeypatch):
    monkeypatch.setitem(frame.WINDOWS, 3, (2, 3))


@pytest.mark.usefixtures("_small_windows")
@pytest.mark.parametrize(("p", "seed"), [*itertools.product((2, 3), range(3))])
def test_a_strip_is_as_cheap_as_its_cheapest_filling(p, seed):
    own = frame.Frame(p, 4, 5, 0)
    prices, width = random_prices(own, seed), own.tables.width
    for chain, least in chains.cheapest(own, prices).items():
        costs, totals = chains.costs_of(own, prices, chain), []
        for picture in naive.pictures_within(4, width, p, 99):
            state, total = len(own.tables.left) - 1, 0
            for row, line in enumerate(picture.split("/")):
                bits = int(line.replace(".", "1").replace("#", "0"), 2)
                state = (state << width | bits) % len(own.tables.left)
                total += costs[row, state]
            totals.append(total)
        assert least == min(totals)


@given(st.integers(0, 99), st.booleans())
@settings(max_examples=6)
def test_weights_are_passed_on_as_a_plain_sum(seed, is_up):
    tables, weights = frame.tables_for(3, 2, 4), np.random.default_rng(seed).random(256)
    follows = check.strip_tables(3, 2, 4)[0] == 0
    before, row = np.nonzero(follows)
    steps = np.zeros((256, 256))
    steps[before, (before << 4 | row) % 256] = 1
    weights *= tables.is_legal
    expected, found = (steps @ weights if is_up else weights @ steps), np.empty(256)
    annealing._pass_on(tables, weights.copy(), found, is_up)
    assert np.allclose((found * weights.sum())[tables.is_legal], expected[tables.is_legal])


@pytest.mark.usefixtures("_small_windows")
@pytest.mark.parametrize("seed", range(3))
def test_any_prices_give_the_checker_a_true_bound_at_every_stretch(seed):
    own = frame.Frame(3, 3, 4, 2)
    prices = annealing.anneal(own, random_prices(own, seed), 20, 3)
    least = chains.cheapest(own, prices)
    numbers = np.frombuffer(certify._written(own, prices, least, 0).data, "<i4").astype(int)
    terms = chains.terms_of(own, least)
    for m, k in ((0, 0), (1, 0), (0, 1)):
        height, width = 3 + 2 * m, 4 + 2 * k
        claim = {"p": 3, "rows": height, "cols": width, "period": 0}
        bound = check.strips_bound(claim, numbers)[0]
        whole = chains.Terms(-(-terms.base // frame.UNIT), *(t // frame.UNIT for t in terms[1:]))
        assert (
            0
            < whole.moved(own, frame.Frame(3, height, width, 0)).base
            <= bound
            <= naive.fewest_whites(height, width, 3)
        )


def test_a_formula_is_guessed_only_once_it_is_confirmed():
    minima = [n * n // 3 - (n % 12 in (3, 4, 8, 9)) + (n == 15) for n in range(1, 50)]
    assert guess(minima[:38]) is None and guess(minima) == (16, 12)
    assert guess([n * n - ((n + 1) // 2) ** 2 for n in range(1, 20)]) == (1, 2)


@pytest.mark.parametrize(
    "p", [1, 5, pytest.param(2, marks=pytest.mark.slow), pytest.param(3, marks=ON_REQUEST)]
)
def test_the_formulas_are_proved_and_agree_with_the_table(run, cli, p):
    results = run("job=grid_formula", f"job.p={p}")
    formulas = {row["residue"]: row for row in rows(results, "grid_formulas")}
    assert all(row["proved"] for row in formulas.values())
    assert min(row["first_n"] for row in formulas.values()) <= {3: 12}.get(p, p)
    exact = {1: lambda n: n * n, 2: lambda n: n * n - ((n + 1) // 2) ** 2, 5: lambda n: n * n // 5}
    for n in range(12, 65):
        expected = exact[p](n) if p in exact else (n * n + 1) // 2 - 2
        assert formulas[n % len(formulas)]["first_n"] <= n
        assert value(formulas[n % len(formulas)], n) == expected
    for known in (row for row in KNOWN if row["p"] == p and row["rows"] == row["cols"]):
        formula = formulas[known["rows"] % len(formulas)]
        assert (
            known["rows"] < formula["first_n"]
            or value(formula, known["rows"]) == known["min_white"]
        )
    ended = checked(exported(cli, results))
    assert ended.returncode == 0 and ended.stdout.count("THEOREM") == len(formulas)
    assert f"cover every n from { {2: 1, 3: 12}.get(p, p) }." in ended.stdout


def test_where_the_bounds_do_not_meet_both_are_given(run, cli):
    results = run("job=grid_formula", "job.p=7")
    formulas = rows(results, "grid_formulas")
    for row in formulas:
        assert row["proved"] == (value(row, 7000, "lower_") == value(row, 7000))
    assert {row["proved"] for row in formulas} == {True, False}
    assert "do not meet" in cli("show", results.name).out and cli("verify").status == 0
    said, proved = checked(exported(cli, results)).stdout, sum(r["proved"] for r in formulas)
    assert said.count("THEOREM") == proved and f"cover only {proved} of the" in said


@pytest.mark.slow
def test_the_checker_rejects_each_kind_of_flaw(run, cli, capsys):
    folder = exported(cli, run("job=grid_formula", "job.p=2"))
    saved = {file: file.read_bytes() for file in folder.iterdir()}
    name = next(
        c["name"] for c in json.loads(saved[folder / "claims.json"])["claims"] if c["period"]
    )

    def flaw(price=None, grid=None, claim=None, formula=None, hides=True):
        for file, content in saved.items():
            file.write_bytes(content)
        proof = json.loads(saved[folder / "claims.json"])
        own = next(each for each in proof["claims"] if each["name"] == name)
        if price:
            numbers = np.frombuffer(saved[folder / f"{name}.bin"], "<i4").copy()
            numbers[price[0]] += price[1]
            numbers.tofile(folder / f"{name}.bin")
            own["sha256"] = hashlib.sha256(numbers).hexdigest() if hides else own["sha256"]
        if grid:
            (folder / f"{name}.txt").write_text(
                saved[folder / f"{name}.txt"].decode().replace(*grid, 1)
            )
        own.update(claim(own) if claim else {})
        proof["formulas"][0].update(formula or {})
        (folder / "claims.json").write_text(json.dumps(proof))
        status, said = check.main(folder), capsys.readouterr().out
        assert status == ("FLAW" in said)
        return said.splitlines()[-1]

    assert flaw() == "All of the above is proved."
    assert "is changed" in flaw(price=(-1, 1), hides=False)
    assert "overstated" in flaw(price=(-1, 9 * frame.UNIT))
    assert "less than is stated" in flaw(price=(9, 1))
    assert "a run is black" in flaw(grid=(".", "#"))
    assert "not as stated" in flaw(grid=("#", "."))
    for term in np.eye(4, dtype=int):
        assert "overstated" in flaw(
            claim=lambda own, up=term: {"lower": (own["lower"] + up).tolist()}
        )
    assert "another board" in flaw(claim=lambda own: {"rows": own["rows"] + 1})
    assert "wrong formula" in flaw(formula={"c": "1"})
    assert "not settled" in flaw(formula={"first_n": -2})


@pytest.mark.slow
def test_an_ordinary_run_exports_a_proof_of_what_its_certificates_show(run, cli):
    results = run("job=grid", "job.n=1,9", "job.cols=8", "job.p=1,2,3,4,5")
    said = checked(exported(cli, results)).stdout.splitlines()
    assert said.pop() == "All of the above is proved."
    for line, best, own in zip(
        said, rows(results, "grid_optima"), rows(results, "grid_certificates"), strict=True
    ):
        low, high = own["certified_bound"], best["min_white"]
        assert line.endswith(f"exactly {high}" if low == high else f"from {low} to {high}")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("keys", "fewest"),
    [
        ("job.n=101 job.cols=1000 job.p=2", 101_000 - 51 * 500),
        ("job.n=1001 job.p=5", 1001**2 // 5),
        ("job.n=70 job.cols=99 job.p=80", 70),
    ],
)
def test_boards_past_64_are_proved(run, cli, keys, fewest):
    results = run("job=grid", *keys.split())
    (optimum,) = rows(results, "grid_optima")
    assert (optimum["min_white"], optimum["proved"]) == (fewest, True)
    assert "certificate alone" in cli("verify").out
    assert f"exactly {fewest}" in checked(exported(cli, results)).stdout


def test_sequences_and_drawings_are_exported(run, cli):
    name = run("job=grid", "job.p=5", "job.n=5,6,7,9").name
    assert cli("export", name).out.splitlines()[1:] == ["5 5", "6 7", "7 9"]
    assert cli("export", name, "--terms", "blacks").out.endswith("7 40\n")
    for file in ("a.svg", "a.tex"):
        assert cli("export", name, "--point", "0", "-o", file).status == 0
    lengths = re.findall(r"h(\d+)v1", Path("a.svg").read_text())
    assert lengths == re.findall(r"\+\((\d+),", Path("a.tex").read_text())
    assert sum(map(int, lengths)) == 20
    assert ".zip for a proof" in cli("export", name, "-o", "a.png").err
    assert cli("export", run("job=grid_formula", "job.p=5").name).out.endswith("1000 200000\n")
    assert (
        "Rows by columns"
        in cli("show", run("job=grid", "job.p=2", "job.n=2,3", "job.cols=4,5").name).out
    )


def claim_by_cases(n, p, prices, fewest):
    claim = {"p": p, "rows": n, "cols": n, "period": 0, "lower": [fewest]}
    strips = n - p + 1
    return claim, np.array([n, n, 0, 0, 0, p - 1, p, 4, *[0] * strips, *prices(n * (strips - 1))])


@settings(max_examples=10)
@given(st.sampled_from([(3, 2, 5), (4, 2, 12), (4, 3, 7), (5, 3, 9)]), st.integers(0, 999))
def test_with_any_prices_the_cases_prove_the_minimum_and_no_more(board, seed):
    n, p, fewest = board

    def prices(cuts):
        return np.random.default_rng(seed).integers(-3, 4, cuts << (p - 1) ** 2)

    assert check.cases_bound(*claim_by_cases(n, p, prices, fewest))[0] == fewest
    with pytest.raises(ValueError, match="a case costs less"):
        check.cases_bound(*claim_by_cases(n, p, prices, fewest + 1))


@pytest.mark.slow
@pytest.mark.parametrize(("n", "fewest"), [(12, 48), (13, 56)])
def test_the_last_two_squares_have_certificates_and_an_altered_one_fails(n, fewest):
    piece = small_piece(Board(n, n, 4))
    evidence = piece.frame._asdict() | piece.bound.certificate._asdict()
    picture = drawn(piece.grid.white)
    assert check.check_claim(*single_claim(evidence, picture)).endswith(f"exactly {fewest}")
    half = len(evidence["data"]) // 2
    for lie in ({"certified_bound": fewest + 1}, {"data": evidence["data"][:half] + bytes(half)}):
        with pytest.raises(ValueError, match=r"case|overstated"):
            check.check_claim(*single_claim(evidence | lie, picture))


@pytest.mark.slow
def test_one_archive_covers_every_n_and_large_boards_reuse_its_tasks(run, cli):
    results = run("job=grid_formula", "job.p=2,5", "job.every_n=true")
    assert "p = 5 is settled for every n from 1" in cli("show").out
    said = checked(exported(cli, results)).stdout
    assert all(f"For p = {p} these cover every n from 1." in said for p in (2, 5))
    tasks = rows(run("job=grid", "job.p=2", "job.n=1001"), "tasks")
    assert tasks and all(task["cached"] for task in tasks)
    assert "Use .svg" in cli("export", "-o", "big.tex").err
