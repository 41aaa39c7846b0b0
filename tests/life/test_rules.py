import csv
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.life import naive
from tests.support import public_data, rows
from triptych import InputError
from triptych.jobs.life.automaton.rule_names import NAMED
from triptych.jobs.life.automaton.rules import NEIGHBOURHOODS, Rule, parse_rule
from triptych.jobs.life.automaton.soups import Setup, Wanted, run_soups, starting_cells


@st.composite
def decaying(draw):
    name = draw(st.sampled_from(["", "F", "H"]))
    counts = st.integers(0, (2 << len(NEIGHBOURHOODS[name])) - 1)
    return Rule(draw(counts), draw(counts) & ~1, name, draw(st.sampled_from([3, 4, 5, 6, 10, 19])))


@given(
    decaying() | st.sampled_from([*map(parse_rule, NAMED)]),
    st.sampled_from([3, 7, 33]),
    st.booleans(),
)
def test_decay_equals_its_twin(rule, size, torus):
    steps = 6 if size > 30 else 40
    setup = Setup(1, size, "torus" if torus else "dead", 80, 40, "none", steps, None)
    worlds = [naive.dense(starting_cells(setup, 0), size).astype(int)]
    for _ in range(steps):
        worlds.append(naive.aged(worlds[-1], rule, torus))
    batch = run_soups(setup, [rule], range(1), Wanted(True, False, False))
    assert batch.series[0, 0].tolist() == [np.sum(world == 1) for world in worlds]
    outcome, period, settled_at = naive.fate(worlds)
    if outcome != "extinct":
        assert batch.records[0, 0].tolist()[:2] == (
            period or 0,
            steps if period is None else settled_at,
        )
    assert parse_rule(str(rule)) == rule


def test_softologys_list_reads_by_name_and_by_rule():
    for row in csv.DictReader(public_data("cases/softology_rules.csv").read_text().splitlines()):
        assert parse_rule(row["name"]) == parse_rule(row["rule"])


def test_rules_with_decay_run_in_a_list_and_refuse_the_census(run, cli):
    results = run("job=life", "job.rule=[Amoeba,445,clouds_1,4555]", "job.soups=2", "job.steps=9")
    assert [row["rule"] for row in rows(results, "life_rules")] == [
        *("9-26/5-7,12,13,15/5/M", "4/4/5/M", "3D13..26/13,14,17..19", "3D4,5/5")
    ]
    assert cli("export", results.name, "--soup", "0", "--rule", "Amoeba", "-o", "a.gif").status == 0
    for keys in ("job.census=true", "job.keep_final=true", "job.boundary=open"):
        assert "needs two states" in cli("run", "job=life", "job.rule=Amoeba", keys).err
    assert "Did you mean amoeba" in cli("run", "job=life", "job.rule=Ameba").err


@pytest.mark.parametrize("text", ["B3/S23", "s23/b3"])
def test_b_and_s_that_reads_two_ways_is_refused(text):
    with pytest.raises(InputError, match=r"B3/S2,3 .* 3D23/3"):
        parse_rule(text)


def test_b_and_s_that_reads_one_way_is_read():
    texts = {"B36/S23": "3D2,3/3,6", "B5/S45": "3D4,5/5", "B3/S22": "3D22/3", "B10/S4": "3D4/10"}
    texts |= {"B3,4/S23": "3D23/3,4", "B1/S12F": "3D1,2/1F", "B4/S": "3D/4"}
    assert {text: str(parse_rule(text)) for text in texts} == texts


@pytest.mark.parametrize(
    "text",
    [
        "4555\n\n# the other\n3D5..7/6\n",
        'Rule\r\n"3D4,5/5"\r\n5766\r\n',
        "rule\n3D4,5/5\n3D5..7/6",
        'rank,rule\n1,"3D4,5/5"\n2,3D5..7/6\n',
        "My rules\nname;RULE\na;3D4,5/5\n;\nb;5766\n",
        "# by name, rule\n4555 # Bays\n5766\t#the other, a rule\n",
        ",rule\n0,4555\n1,5766\n",
        "rule;;\n4555;;\n5766;;\n",
        "#,rule\n1,4555\n2,5766\n",
    ],
)
@pytest.mark.slow
def test_rules_come_from_a_file(run, text):
    Path("rules.csv").write_text(text)
    results = run("job=life", "job.rule=rules.csv", "job.soups=1")
    assert [row["rule"] for row in rows(results, "life_rules")] == ["3D4,5/5", "3D5..7/6"]


@pytest.mark.slow
def test_a_querys_answer_feeds_the_next_run_and_an_edit_is_seen(run, cli):
    first = run("job=life", "job.rule=[4555,5766]", "job.soups=1")
    for name in ("best.csv", "best.parquet"):
        assert cli("query", first.name, "select rule from life_rules", "-o", name).status == 0
    for name in ("best.csv", "best.parquet", f"{first.name}:life_rules"):
        told = cli("run", "job=invariants", f"job.rule={name}", "executor=inline").err
        assert "3D4,5/5 has xs" in told and "3D5..7/6 has xs" in told
    Path("best.csv").write_text("3/4/4/4\n")
    assert len(rows(run("job=invariants", "job.rule=best.csv"), "life_searches")) == 1
    Path("best.csv").write_text("least_rule\n4555\n")
    assert "a column named rule" in cli("run", "job=life", "job.rule=best.csv").err
    Path("best.csv").write_text("4555\nB3/S23\n")
    assert "best.csv, line 2" in cli("run", "job=life", "job.rule=best.csv").err
