import contextlib
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.fuzzing import mutants
from tests.life import naive
from tests.support import rows
from triptych import InputError
from triptych.jobs.life.automaton import rle3
from triptych.jobs.life.automaton.patterns import placed, read_pattern
from triptych.jobs.life.automaton.rle3 import write_rle3
from triptych.jobs.life.automaton.rules import Rule, family, parse_rule

RULES = {
    "3/4/4/4": "3D3,4/4",
    "7/5/9/6": "3D5..7/6,9",
    "4555": "3D4,5/5",
    "5766": "3D5..7/6",
    "0555": "3D0..5/5",
    "3d4,7/5,8": "3D4,7/5,8",
    "3D3/3h": "3D3/3H",
    "3D/1V": "3D/1F",
    "3D1,2,3,5/": "3D1..3,5/",
    "B5/S4,5": "3D4,5/5",
    "s4,5/b5": "3D4,5/5",
    "4-5/5/2/M": "3D4,5/5",
    "0-6/1,3/2/N": "3D0..6/1,3F",
    " 3D 4, 5 / 5E ": "3D4,5/5E",
    "3D0..26/26": "3D0..26/26",
}
BAD_RULES = {
    "3D4/0": "birth on 0",
    "4/4/1/M": "number of states",
    "3D7/3F": "up to 6",
    "B5/S44": "like 4,5",
    "3/4/4/26": "1 to 25",
    "5466": "lower count first",
    "life": "write it like",
    "365": "four digits",
}
RLE3 = (
    "3D version=1 size=30 pos=13,13,14\n#C a ship\nx=3 y=3 z=2 "
    "rule=3D5..7/6\nbbo$obo$b2o/2bo$obo$boo!\n"
)
SLICES = "# a ship\nrule = 5766\n..#\n#.#\n.##\n\n..#\n#.#\n.##\n"
CELLS = [(x, y, z) for z in (0, 1) for x, y in [(2, 0), (0, 1), (2, 1), (1, 2), (2, 2)]]
LIST = "x,y,z\n" + "".join(f"{x},{y},{z}\n" for x, y, z in CELLS)


@pytest.mark.parametrize(("text", "canonical"), RULES.items())
def test_notations(text, canonical):
    assert str(parse_rule(text)) == canonical and parse_rule(canonical) == parse_rule(text)


@pytest.mark.parametrize(("text", "advice"), BAD_RULES.items())
def test_a_broken_rule_gets_its_fix(refusal, text, advice):
    message = refusal("job=life", f"job.rule='{text}'")
    assert advice in message and "job.rule" in message


def test_families():
    assert [len(set(family(name))) for name in ("all-2011", "all-bays")] == [105_625, 123_201]
    assert parse_rule("3/4/4/9") in family("all-2011") and parse_rule("3D3,4/4..9") in family(
        "all-bays"
    )


@pytest.mark.parametrize(
    "text",
    [
        RLE3,
        RLE3.replace("b2o/2bo", "b2\no/2\nbo").rstrip(),
        RLE3.replace("=", " = ").upper(),
        RLE3.replace("version", "colour=red version"),
        RLE3.split("\n", 1)[1],
        RLE3.split("\n")[3],
        SLICES,
        "0 0 1 0\n1 0 1 0\n0 1 1 0\n\n" * 2,
        "z=0\n..o\no.o\n.oo\nz=1\n..o\no.o\n.oo",
        LIST,
        LIST.replace(",", ";"),
        SLICES.replace("\n\n", "\n# slice 1\n"),
        SLICES.replace("\n\n", "\n---\n").replace("a ship", "box"),
        "My ship\n\n" + LIST,
        LIST.replace(",", "\t") + "\t\t\n",
        "Z,Y,X\n" + "".join(f"{z},{y},{x}\n" for x, y, z in CELLS),
        "".join(f"({x}, {y}.0, {z})\n" for x, y, z in CELLS),
    ],
)
def test_every_way_to_write_a_pattern(text):
    assert set(map(tuple, read_pattern("f", text).cells.tolist())) == set(CELLS)


@pytest.mark.slow
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_files_own_settings_hold_unless_overridden(run, encoding):
    Path("p.rle3").write_bytes(RLE3.replace("ship", "fusée").replace("\n", "\r\n").encode(encoding))
    for keys, header in {
        "": "size=30 pos=13,13,14 gen=0\nx=3 y=3 z=2 rule=3D5..7/6",
        "job.size=20 job.rule=3D4,5/5 job.position=1,2,3": (
            "size=20 pos=1,2,3 gen=0\nx=3 y=3 z=2 rule=3D4,5/5"
        ),
    }.items():
        results = run(
            "job=life", "job.pattern=p.rle3", "job.steps=0", "job.keep_final=true", *keys.split()
        )
        assert header in rows(results, "life_finals")[0]["rle3"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "keys", "words"),
    [
        (RLE3, ["job.size=10"], "job.position=centre"),
        (RLE3, ["job.size=2"], "Raise job.size to 3"),
        (RLE3.replace("!", ""), [], "line 4: the pattern has no closing !"),
        (RLE3.replace("b2o", "b2q"), [], "line 4: 'q' is not RLE3"),
        (RLE3.replace("b2o", "999999999o"), [], "line 4: the pattern is too large"),
        (RLE3.replace("b2o", "9" * 5000 + "o"), [], "line 4: a count is too large"),
        ("x=1\n" + ("1024o$" * 1024 + "/") * 1024 + "!", [], "too large"),
        (RLE3.replace("30", "99999999999"), [], "line 1: size="),
        (RLE3.replace("/6", "/0"), [], "line 3: cannot read the rule"),
        (SLICES.replace("#.#", "#?#"), [], "line 4: '?' is no cell"),
        (LIST + "1,2\n", [], "line 12: '1,2' is no cell"),
        (LIST + "1,2,99999\n", [], "line 12: this cell is too far out"),
        ("0 1 0\n1 1 1\n", [], "could be cells or slices"),
        ("  #\n# #\n ##\n", [], "line 2: this row has 2 cells"),
        (LIST + "#DIV/0!,1,2\n", [], "line 12"),
        ("x,y,z,note\n1,2,3,a\n", [], "Keep only x,y,z"),
        ("x,y,z\n", [], "no cells under"),
        ("", [], "there are no cells"),
    ],
    ids=range(18),
)
def test_a_broken_file_names_the_place(refusal, text, keys, words):
    Path("p.txt").write_text(text)
    message = refusal("job=life", "job.pattern=p.txt", *keys)
    assert words in message and "p.txt" in message


@given(st.integers(1, 40), st.floats(0, 1), st.integers(0, 99))
def test_rle3_reads_back_the_same(size, density, seed):
    world = np.random.default_rng(seed).random((size,) * 3) < density**3
    text = write_rle3(np.argwhere(world).astype(np.int16), Rule(5, 6), size)
    pattern = read_pattern("f", text)
    assert np.array_equal(naive.dense(placed(pattern, "f", pattern.size, None), size), world)
    assert pattern.rule == Rule(5, 6) and max(map(len, text.splitlines())) <= 70


@given(
    st.sampled_from([(1, 1, 1), (9, 8, 7), (30, 30, 4), (1024, 3, 2), (2, 1024, 2), (1, 2, 1024)]),
    st.sampled_from([0, 0.01, 0.3, 0.99, 1]),
    st.sampled_from([5, 1 << 16]),
    st.integers(0, 99),
)
def test_the_rle3_writer_agrees_with_its_twin(shape, density, piece, seed):
    random = np.random.default_rng(seed)
    world = random.random(shape) < density
    world[0, -1, 0] = world[-1, 0, -1] = True
    cells = random.permutation(np.argwhere(world) + np.array([3, 4, 5])).astype(np.int16)
    x, y, z = shape
    header = f"3D version=1 size=9 pos=3,4,5 gen=7\nx={x} y={y} z={z} rule=3D0,2/1,2\n"
    with mock.patch.object(rle3, "_PIECE", piece):
        text = write_rle3(cells, Rule(5, 6), 9, 7)
        assert text == header + naive.rle3_runs(world)
        assert read_pattern("f", text).cells.tolist() == np.argwhere(world.T)[:, ::-1].tolist()


def test_an_empty_world_is_written():
    text = write_rle3(np.zeros((0, 3), np.int16), Rule(5, 6), 9)
    assert text == "3D version=1 size=9 pos=0,0,0 gen=0\nx=0 y=0 z=0 rule=3D0,2/1,2\n!\n"


@pytest.mark.slow
@given(mutants("x=1\n12b3o$\n#C 9o\n1\n0 o2/\xa0bo\n\n3$o!"), st.integers(1, 6))
def test_where_rle3_is_cut_into_pieces_changes_no_cell_or_message(text, piece):
    def outcome():
        try:
            return read_pattern("f", text).cells.tolist()
        except InputError as error:
            return str(error)

    whole = outcome()
    with mock.patch.object(rle3, "_PIECE", piece):
        assert outcome() == whole


@given(mutants(*RULES))
def test_fuzzed_rules_are_read_or_refused(text):
    with contextlib.suppress(InputError):
        assert parse_rule(str(parse_rule(text))) == parse_rule(text)


@given(mutants(RLE3, SLICES, LIST))
def test_fuzzed_patterns_are_read_or_refused(text):
    with contextlib.suppress(InputError):
        cells = placed(read_pattern("f", text), "f", 64, None)
        assert naive.dense(cells, 64).sum() == len(cells)
