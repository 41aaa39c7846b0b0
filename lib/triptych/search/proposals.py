"""Asks Optuna for settings, and lets through only those that are new and meet `where=`."""

import contextlib
import itertools
import math
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from importlib.util import find_spec
from typing import Any

import numpy as np

from ..base.arrays import Array
from ..base.errors import InputError
from ..base.lazy import import_quietly
from ..config.settings import SearchConfig
from ..jobspec.space import Dimension

Setting = dict[str, Any]
Place = tuple[float, ...]
"""A setting as Optuna sees it: a number for each key, with a choice as its index."""
_ASKS = 3
"""How many of Optuna's proposals may miss `where=` before the nearest that meets it is taken."""
_LISTED_UP_TO, _DRAWN = 100_000, (1000, 100_000)


class Proposer:
    """An Optuna study, which never gives one setting twice."""

    def __init__(
        self,
        config: SearchConfig,
        space: Mapping[str, Dimension],
        seed: int,
        meeting: Callable[[list[Setting]], list[bool]] | None,
    ) -> None:
        """Start a study. `meeting` says which of some settings meet the condition, if any."""
        self._optuna, self._space, self._meeting = import_quietly("optuna"), space, meeting
        self._distributions = {name: self._distribution(each) for name, each in space.items()}
        self._is_gp = config.method == "gp"
        ways = [way for way, _ in config.goals.values()]
        self._worst = [math.inf if way == "minimize" else -math.inf for way in ways]
        with self._quiet():
            sampler = self._sampler(seed % 2**32)
            self._study = self._optuna.create_study(directions=ways, sampler=sampler)
        self._rng = np.random.default_rng(seed)
        self._tried: set[Place] = set()
        self._listed: list[Place] | None = None

    def enqueue(self, settings: Sequence[Setting]) -> None:
        """Have these settings proposed first. Optuna chooses any key that one leaves out."""
        for setting in settings:
            choices = {name: self._space[name].choices for name in setting}
            own = {n: (choices[n] or []).index(v) if choices[n] else v for n, v in setting.items()}
            self._study.enqueue_trial(own)

    def ask(self) -> tuple[Any, Setting] | None:
        """Return a trial of Optuna's and its setting, or None if no setting is left to try."""
        with self._quiet():
            for _ in range(_ASKS):
                trial = self._study.ask(self._distributions)
                place = tuple(trial.params[name] for name in self._space)
                if place in self._tried:
                    self._study.tell(trial, state=self._optuna.trial.TrialState.FAIL)
                    break
                if self._allowed([place]):
                    self._tried.add(place)
                    return trial, self._setting(place)
                self.tell(trial, None)
            if (nearest := self._nearest(place)) is None:
                return None
            self._study.enqueue_trial(dict(zip(self._space, nearest, strict=True)))
        return self.ask()

    def tell(self, trial: Any, values: list[float] | None) -> None:
        """Report a trial's objectives. None counts as the worst, so the search turns away."""
        self._study.tell(trial, values or self._worst)

    def tell_pruned(self, trial: Any, value: float, steps: int) -> None:
        """Report a trial that was stopped early, with its last value."""
        if self._is_gp:  # it learns only from trials that have a value
            self.tell(trial, [value])
            return
        trial.report(value, steps)
        self._study.tell(trial, state=self._optuna.trial.TrialState.PRUNED)

    def _nearest(self, place: Place) -> Place | None:
        """Return the allowed, untried setting that is nearest to one, or None if none is found."""
        for candidates in self._candidates(place):
            if free := [each for each in candidates if each not in self._tried]:
                gaps = np.abs(self._scaled(np.array(free)) - self._scaled(np.array([place])))
                is_unordered = [bool(d.choices) and not d.is_ordered for d in self._space.values()]
                distances = np.where(is_unordered, gaps > 0, gaps).sum(axis=1)
                nearest = np.flatnonzero(distances <= distances.min() + 1e-12)
                return free[int(self._rng.choice(nearest))]
        return None

    def _candidates(self, place: Place) -> Iterator[list[Place]]:
        """Yield lists of allowed settings: all of a small space, or else ever more random ones."""
        levels = [_levels(each) for each in self._space.values()]
        if all(levels) and math.prod(map(len, levels)) <= _LISTED_UP_TO:
            if self._listed is None:
                self._listed = self._allowed(list(itertools.product(*levels)))
            yield self._listed
            return
        for count in _DRAWN:
            shares = self._rng.random((count, len(place)))
            # Half are drawn towards the proposal, so that a bound is approached closely.
            pull = np.where(np.arange(count) % 2, self._rng.random(count) ** 3, 1)[:, None]
            shares = pull * shares + (1 - pull) * self._scaled(np.array([place]))
            columns = map(_values_at, self._space.values(), shares.T)
            yield self._allowed(list(zip(*columns, strict=True)))

    def _allowed(self, places: list[Place]) -> list[Place]:
        if not self._meeting:
            return places
        return list(itertools.compress(places, self._meeting([*map(self._setting, places)])))

    def _scaled(self, places: Array) -> Array:
        """Return settings as shares of each key's range."""
        columns = []
        for dimension, values in zip(self._space.values(), places.T.astype(float), strict=True):
            scale = np.log if dimension.is_log else np.asarray
            low, high = scale(np.array(_ends(dimension), float))
            columns.append((scale(values) - low) / (high - low or 1))
        return np.column_stack(columns)

    def _setting(self, place: Place) -> Setting:
        pairs = zip(self._space.items(), place, strict=True)
        return {name: own.choices[int(v)] if own.choices else v for (name, own), v in pairs}

    def _distribution(self, dimension: Dimension) -> Any:
        kinds, (low, high) = self._optuna.distributions, _ends(dimension)
        if dimension.choices and not dimension.is_ordered:
            return kinds.CategoricalDistribution(range(len(dimension.choices)))
        if dimension.choices or dimension.is_whole:
            return kinds.IntDistribution(int(low), int(high), log=dimension.is_log)
        return kinds.FloatDistribution(low, high, log=dimension.is_log)

    def _sampler(self, seed: int) -> Any:
        samplers = self._optuna.samplers
        if self._is_gp:
            return samplers.GPSampler(seed=seed, n_startup_trials=8)
        # The liar counts a wave's earlier trials as bad ones, which spreads the wave out.
        return samplers.TPESampler(seed=seed, constant_liar=True, multivariate=True)

    @contextlib.contextmanager
    def _quiet(self) -> Iterator[None]:
        """Silence Optuna, and give torch one thread, so that its sums repeat exactly."""
        logging = self._optuna.logging
        with contextlib.ExitStack() as stack, warnings.catch_warnings():
            warnings.simplefilter("ignore")
            stack.callback(logging.set_verbosity, logging.get_verbosity())
            logging.set_verbosity(logging.ERROR)
            if self._is_gp:
                if not find_spec("torch"):
                    raise InputError("search.method=gp needs torch. Install `triptych[gp]`.")
                torch = import_quietly("torch")
                stack.callback(torch.set_num_threads, torch.get_num_threads())
                torch.set_num_threads(1)
            yield


def _ends(dimension: Dimension) -> tuple[float, float]:
    choices = dimension.choices
    return (0, len(choices) - 1) if choices else (dimension.low, dimension.high)


def _levels(dimension: Dimension) -> range:
    """Return the numbers that a key of choices or whole numbers can take. Another key has none."""
    low, high = _ends(dimension)
    return range(int(low), int(high) + 1) if dimension.choices or dimension.is_whole else range(0)


def _values_at(dimension: Dimension, shares: Array) -> list[Any]:
    low, high = _ends(dimension)
    values = low * (high / low) ** shares if dimension.is_log else low + (high - low) * shares
    values = values.clip(low, high)
    return list((values.round().astype(int) if _levels(dimension) else values).tolist())
