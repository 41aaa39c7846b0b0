"""Configs mean what they mean in Hydra."""

from pathlib import Path

import hydra
import pytest
from hydra._internal.core_plugins.basic_sweeper import BasicSweeper
from hydra.core.override_parser.overrides_parser import OverridesParser
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import OWN, command, limited, own_job, write
from triptych.api import prepare
from triptych.config.config_folders import CONF, Catalogue
from triptych.config.grammar import parse
from triptych.config.group_files import compose
from triptych.config.hydra_compose import compose_shipped
from triptych.config.overrides import parse_simple

FILES = {
    "job/big": "_target_: own\nn: 12\nm: 1",
    "job/small": "_target_: own\nn: 6",
    "job/heir": "defaults: [big, {solver: slow}, _self_]\nm: ${job.n}",
    "job/solver/slow": "steps: 100",
    "job/solver/fast": "steps: 1",
    "executor/many": "kind: ray\nworkers: 8",
    "executor/few": "kind: ray\nworkers: 2",
    "experiment/chooses": "defaults: [{override /job: big}, {override /executor: many}]",
    "experiment/sets": (
        "defaults: [{override /job: big}, _self_]\njob: {n: 99}\nexecutor: {workers: 5}"
    ),
    "experiment/inner": "defaults: [{override /job: heir}]\nseed: 3",
}
whole = st.integers(1, 30)
sweeps = st.one_of(
    whole.map(str),
    st.lists(whole, min_size=2, max_size=3, unique=True).map(lambda n: ",".join(map(str, n))),
    st.builds(
        lambda a, b, c: f"range({a},{a + b},{c})", whole, st.integers(1, 5), st.integers(1, 3)
    ),
    st.builds(lambda a, b: f"sort(choice({a + b},{a}),reverse={a > b})", whole, whole),
    st.builds(lambda a: f"int(choice({a}.5,{a + 1}))", whole),
)


@pytest.fixture
def mine():
    top = "@dataclass\nclass Solver:\n    steps: int = 7"
    keys = (
        "m: int = 0\ntext: str = ''\nfile: triptych.InputFile | None = None\n"
        "solver: Solver = triptych.key(Solver())"
    )
    own_job(top=top, keys=keys)
    for name, text in FILES.items():
        write(f"mine/{name}.yaml", text)


def values(key, *overrides):
    return [point.parameters[key] for point in prepare(overrides, True, "mine").points]


def by_hydra(overrides):
    parsed = OverridesParser.create().parse_overrides(overrides)
    with hydra.initialize_config_dir(str(CONF), version_base="1.3"):
        for words in BasicSweeper.split_arguments(parsed, None)[0]:
            words = [word.replace("experiment=", "experiment@_global_=") for word in words]
            config = hydra.compose(
                "config", [*words, f"hydra.searchpath=[file://{Path('mine').absolute()}]"]
            )
            job = config.job
            steps = job.get("solver", {}).get("steps", 7)
            yield (
                job.n,
                job.get("m", 0),
                steps,
                config.get("seed", 0),
                config.executor.get("workers"),
            )


@pytest.mark.slow
@settings(max_examples=25)
@given(
    st.sampled_from(["chooses", "sets", "inner"]),
    st.sampled_from(
        [[], ["job=small"], ["job=heir"], ["job=heir", "job/solver=fast,slow"], ["job=big,small"]]
    ),
    st.sampled_from([[], ["executor=few"]]),
    st.dictionaries(st.sampled_from(["++job.n", "++seed"]), sweeps, max_size=1),
)
def test_generated_overrides_give_hydras_points(mine, experiment, job, executor, swept):
    overrides = [f"experiment={experiment}", *job, *executor, *map("=".join, swept.items())]
    sweep = prepare(overrides, True, "mine")
    ours = [
        (p.config.n, p.config.m, p.config.solver.steps, p.seed, sweep.executor.workers)
        for p in sweep.points
    ]
    assert ours == list(dict.fromkeys(by_hydra(overrides)))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("key", "overrides", "expected"),
    [
        ("job.n", ["experiment=chooses", "job=small"], [6]),
        ("job.n", ["experiment=sets", "job=small"], [99]),
        ("job.n", ["experiment=glob(*s,exclude=[*_*,ch*])"], [99]),
        ("job.n", ["experiment=null", "job=small"], [6]),
        ("job.n", ["job=own", "job.n=sort(range(5,12,4),reverse=true)"], [9, 5]),
        ("job.n", ["job=own", "job.n=logspace(1,100,5)"], [1, 3, 10, 32, 100]),
        ("job.solver.steps", ["job=heir", "job.solver=glob(*)"], [1, 100]),
        ("job.solver.steps", ["job=own", "job/solver=fast"], [1]),
        ("job.solver.steps", ["job=own", "job.solver={steps:4}"], [4]),
        (
            "job.text",
            ["job=own", "job.text=1.10,1e3,007,True,1_0"],
            ["1.10", "1e3", "007", "True", "1_0"],
        ),
        ("job.text", ["job=own", "job.text=choice(1.10,'a,b')"], ["1.10", "a,b"]),
        ("job.text", ["job=own", "job.text=v${job.n}"], ["v1"]),
    ],
)
def test_overrides(mine, key, overrides, expected):
    assert values(key, *overrides) == expected


@pytest.mark.parametrize(
    "name", ["results (1).csv", "Bob's games.csv", "[a] b, c.csv", "1.10", "é#&.csv"]
)
def test_a_files_name_needs_no_inner_quotes(mine, name):
    write(name, "")
    assert values("job.file", "job=own", f"job.file={name}") == [name]


def test_text_in_yaml_keeps_its_text_and_a_name_can_use_keys(mine):
    write(
        "mine/experiment/e.yaml",
        "job: own\nname: 12:30\njob.n: 1e1\nsweeps: [{job.text: [1.10, no]}]",
    )
    assert values("job.text", "experiment=e") == ["1.10", "no"]
    assert prepare(["experiment=e"], False, "mine").name == "12:30"
    assert prepare(["experiment=e", "name=n${job.n}"], False, "mine").name == "n10"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("words", "advice"),
    [
        ("-m job.n=1,2 name=n${job.n}", "differs from point to point"),
        ("job.text=${hydra:job.name}", "${hydra:...}"),
        ("name=${now:%H}", "${now:...}"),
        ("-m job.n=shuffle(1,2)", "shuffle()"),
        ("hydra.sweep.dir=x", "hydra.sweep.dir is a setting of Hydra's own"),
        ("job.n=glob(*)", "config group"),
        ("job.n=" + "[" * 200, "nested over 30"),
        ("job.zebra=1", "Choose from: job.file"),
    ],
)
def test_what_cannot_work_is_refused_by_name(mine, refusal, words, advice):
    assert advice in refusal(*OWN, *words.split())


def test_thousands_get_a_warning_that_names_both_readings(mine, cli):
    err = cli("run", "-m", *OWN, "job.n=1,200", "--dry-run").err
    assert "1 and 200" in err and "1200" in err
    assert not cli("run", "-m", *OWN, "job.n=10,100", "--dry-run").err


BOMB = "a0: &a0 [x, x]\n" + "".join(
    f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}]\n" for n in range(40)
)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "advice"),
    [
        (BOMB, "over 100,000 values"),
        ("a: " + "[" * 200 + "]" * 200, "nested over 30"),
        ("a: &a [*a]", "inside itself"),
        ("defaults: [e]", "back to itself"),
        ("defaults: [/job/bomb]", "bomb.yaml, line"),
        ("job: own\nhydra: {sweep: {dir: x}}", "hydra.sweep.dir"),
    ],
    ids=["aliases", "depth", "loop", "self", "included", "hydra"],
)
def test_hostile_yaml_is_refused_within_a_cap(mine, text, advice):
    write("mine/experiment/e.yaml", text), write("mine/job/bomb.yaml", BOMB)
    done = command(
        "run", "experiment=e", "--config-dir", "mine", prefix=limited(cpu=15, data=10**9)
    )
    assert done.returncode == 2 and advice in done.stderr and len(done.stderr.splitlines()) == 1


@given(
    st.lists(
        st.from_regex(r"-?\d{1,3}(\.\d{0,2})?|'[\w./-]{1,3}'|true|false", fullmatch=True),
        min_size=1,
    ).map(",".join)
    | st.from_regex(r"range\((-?\d{1,2},)?-?\d{1,2}\)", fullmatch=True)
)
def test_the_quick_parser_agrees_with_hydras(text):
    if (quick := parse_simple(text)) is not None:
        assert repr(quick) == repr(parse(text))


@pytest.mark.parametrize("name", Catalogue().options("executor"))
def test_the_shipped_executors_need_no_composing(name):
    assert compose({"executor": name}, Catalogue()) == compose_shipped((("executor", name),))
