"""What a history's headings say of its layout: a row a player, or a row a match.

Two sides show as two headings that differ only in a marker, and what is left says what they hold:

    home_team  away_team     team1_player2  team2_player2     winner_rank  loser_rank
    a side                   a side's second player           neither, so ignored
"""

import difflib
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from triptych.sdk import InputError, excerpt
from triptych.sdk.sheets import plain

from .extras import Extras, extras_of
from .headings import (
    BOUT,
    DATE,
    MARKERS,
    MATCH,
    NEUTRAL,
    OPPONENT,
    OTHER_DATE,
    OUTCOMES,
    PLACES,
    PLAYER,
    POINTS,
    RESULT,
    SCORE,
    SCORE_PARTS,
    SEASON,
    SETTLING,
    SIDE,
    STATUS,
    TEAM,
    TIMES,
    TWICE,
    WIDER,
    is_among,
    pairs_in,
)
from .layout_keys import NONE, Hints


class ByPlayer(NamedTuple):
    """The columns, by role, of a history that has a row for each player in each match."""

    match: list[str]
    wider: list[str]
    """Columns that may be part of a match's name."""
    player: list[str]
    """The column that names the player, and then any column of ids."""
    team: list[str]
    results: list[str]
    """Columns that may hold the result."""
    witnesses: list[str]
    """Columns that should agree with a place."""
    status: list[str]
    laps: list[str]
    date: list[str]


class ByMatch(NamedTuple):
    """The columns, by role, of a history that has a row for each match of two sides."""

    first: list[str]
    second: list[str]
    ids: list[str]
    """Both sides' columns of ids, where they have those beside their names."""
    scores: list[str]
    """Columns of scores, in pairs: the first side's and then the second's."""
    settling: list[str]
    """Pairs of columns with scores that may decide a level match."""
    results: list[str]
    drawn: list[str]
    status: list[str]
    neutral: list[str]
    date: list[str]
    clock: list[str]
    season: list[str]
    markers: tuple[str, str]
    first_wins: bool
    weights: tuple[float, ...]
    """By pair of `scores`, if they add up to one score: what each is worth."""
    extras: Extras


def layout_of(file: str, headings: Iterable[str], hints: Hints) -> ByPlayer | ByMatch:
    """Return the layout that the headings and hints show, or raise `InputError`."""
    return Found({plain(heading): heading for heading in headings}, hints).layout(file)


class Found:
    """A file's headings, by their plain spellings, from which its layout is worked out."""

    def __init__(self, headings: dict[str, str], hints: Hints) -> None:
        self._headings, self._hints, self._file = headings, hints, ""

    def known(self) -> list[str]:
        """Return the headings that are recognised, or that a key names."""
        words = " ".join((PLACES, OUTCOMES, TIMES, POINTS, MATCH, WIDER, PLAYER, TEAM, RESULT))
        given = [v if isinstance(v, list) else [v] for v in vars(self._hints).values()]
        named = (n for names in given for n in names if isinstance(n, str) and not n.isdecimal())
        words += "".join(f" {plain(name)}" for name in named)
        pairs = (p for marks in MARKERS for kind in (SIDE, SCORE) for p in self._pairs(marks, kind))
        # A row of results, like "1,2,A,B", has markers and nothing else.
        paired = [name for _, *two in pairs for name in two if len(plain(name)) > 1]
        return [*dict.fromkeys([*self._among(words), *self._dates(), *paired])]

    def layout(self, file: str) -> ByPlayer | ByMatch:
        """Return the layout, or raise `InputError` if it lacks a column or a key does not fit."""
        self._file, hints = file, self._hints
        is_placed = self._among(PLAYER) and self._among(PLACES.removesuffix("result"))
        is_plain = is_placed or hints.player or hints.rank or hints.points
        is_by_match = hints.first or hints.second or (not is_plain and self._sides())
        foreign = (
            ("match", "player", "team", "rank", "points")
            if is_by_match
            else (
                "first_score",
                "joiner",
                "neutral",
                "stage",
                "group",
                "overtime",
                "figures",
                "odds",
            )
        )
        for key in foreign:
            if getattr(hints, key):
                raise InputError(
                    f"{file} has a row for each {'match' if is_by_match else 'player'}, so "
                    f"job.{key} has no use. Drop it."
                )
        return self._by_match() if is_by_match else self._by_player()

    def _by_player(self) -> ByPlayer:
        players = self._column("player", self._among(PLAYER))
        is_of_teams = not players and bool(self._among(MATCH))
        if is_of_teams:
            players = self._among("team teamname club teamid")
        if not players:
            raise self._missing(
                "player", PLAYER, "job.player, or name two sides with job.first and job.second"
            )
        ids = [name for name in players[1:] if plain(name).endswith("id")]
        results = (
            self._column("rank", []) or self._column("points", []) or self._column("result", [])
        )
        results = results or self._among(f"{PLACES} {OUTCOMES} {TIMES} {POINTS}")
        if not results:
            raise self._missing("rank", PLACES, "job.rank or job.points")
        witnesses = []
        if placed := [name for name in results if is_among(name, PLACES.removesuffix("result"))]:
            results, witnesses = (
                placed,
                [n for n in results if is_among(n, f"result {OUTCOMES} {TIMES}")],
            )
        dates = self._column("date", self._dates() or [*set(self._among("time")) - {*results}])
        match = self._column("match", self._among(MATCH)[:1])
        wider = [] if self._hints.match else self._among(f"{WIDER} {MATCH}")
        team = self._column("team", [] if is_of_teams else self._among(TEAM))[:1]
        progress = ([], []) if placed else (self._among(STATUS)[:1], self._among("laps"))
        return ByPlayer(
            match, wider, players[:1] + ids[:1], team, results, witnesses, *progress, dates[:1]
        )

    def _by_match(self) -> ByMatch:
        hints, options = self._hints, self._sides()
        first, second = self._column("first", []), self._column("second", [])
        if bool(first) != bool(second) or bool(hints.first_score) != bool(hints.second_score):
            raise InputError(
                "name both sides: job.first with job.second, and likewise their scores."
            )
        if first:
            options = [o for o in options if first[0] in (*o[1], *o[2])] or [
                (("1", "2"), [], [], [])
            ]
        fallback = None
        for markers, own_first, own_second, ids in options:
            markers = markers[::-1] if first and first[0] in own_second else markers
            sides = (first, second, []) if first else (own_first, own_second, ids)
            layout = self._with_results(markers, *sides)
            if layout.scores or layout.results or layout.first_wins:
                return layout
            fallback = fallback or layout
        assert fallback
        raise InputError(
            f"{self._file}: no column says who won, of {excerpt(fallback.first[0])} and "
            f"{excerpt(fallback.second[0])}. Name one with job.result, or two with "
            "job.first_score and job.second_score."
        )

    def _with_results(
        self, markers: tuple[str, str], first: list[str], second: list[str], ids: list[str]
    ) -> ByMatch:
        hints, taken = self._hints, {*first, *second}
        first_wins = hints.result == "first" or markers[0] in ("winner", "winning", "w")
        alike = [markers, *([("w", "l"), ("winner", "loser")] if first_wins else [])]
        alike += [("h", "a"), ("h", "v"), ("home", "away")] if markers[0] in ("home", "h") else []
        settling = [pair[1:] for kind in SETTLING for e in alike for pair in self._pairs(e, kind)]
        pairs = {(a, b): None for each in alike for _, a, b in self._pairs(each, SCORE)}
        pairs = {pair: None for pair in pairs if pair not in settling}
        if markers[1] == "opponent":
            own, other = (
                self._among("gf goalsfor pf pointsfor score points"),
                self._among(
                    "ga goalsagainst pa pointsagainst opponentscore oppscore opponentpoints"
                ),
            )
            pairs = dict.fromkeys(zip(own[:1], other, strict=False))
        guessed = [name for pair in pairs if not taken & {*pair} for name in pair]
        if not guessed:
            twice = ((b, f"{b}2") for b in TWICE.split())
            guessed = next(
                ([self._headings[b] for b in two] for two in twice if {*two} <= {*self._headings}),
                [],
            )
            order = list(self._headings.values())
            guessed = guessed if order.index(first[0]) < order.index(second[0]) else guessed[::-1]
        scores, weights = self._named_scores() if hints.first_score else self._in_parts(guessed)
        results = [name for name in self._among(RESULT) if name not in (*taken, *guessed)]
        if hints.result != "first":
            results = self._column("result", [] if hints.first_score and scores else results)
        if not hints.first_score and hints.result not in (None, NONE, "first"):
            scores, weights = [], ()
        deciding = [] if first_wins else [name for pair in dict.fromkeys(settling) for name in pair]
        taken |= {*ids, *guessed, *scores, *deciding, *results}
        return ByMatch(
            first,
            second,
            ids,
            scores,
            deciding,
            results,
            self._among("draw drawn tie tied isdraw") if first_wins else [],
            self._among(STATUS)[:1],
            self._column("neutral", self._like(NEUTRAL))[:1],
            self._column("date", self._dates() or self._among("time"))[:1],
            self._among("time utctime")[:1] if self._dates() else [],
            self._among(SEASON)[:1],
            markers,
            first_wins,
            weights,
            extras_of(self._headings, alike, taken, hints, self._column),
        )

    def _named_scores(self) -> tuple[list[str], tuple[float, ...]]:
        """Return the columns that the two keys name, in pairs, and the weights of any sum."""
        sides = []
        for key in ("first_score", "second_score"):
            text = getattr(self._hints, key)
            if plain(text) in (*self._headings, NONE) or not re.search(r"[+*]", text):
                sides.append([(1.0, name) for name in self._column(key, [])])
                continue
            terms = re.findall(r"(?:([\d.]*\d) *\*)?([^+]+)", text)
            sides.append([(float(times or 1), self._heading(key, name)) for times, name in terms])
        weights, others = ([weight for weight, _ in side] for side in sides)
        if weights != others:
            raise InputError("job.first_score and job.second_score must be alike, part for part.")
        scores = [name for pair in zip(*sides, strict=True) for _, name in pair]
        return scores, () if weights in ([], [1]) else tuple(weights)

    def _in_parts(self, scores: list[str]) -> tuple[list[str], tuple[float, ...]]:
        """Return the guessed scores, with the smaller unit that completes them if there is one."""
        for small, (large, worth) in SCORE_PARTS.items():
            rest = [plain(name).replace(large, small) for name in scores if large in plain(name)]
            if len(rest) == len(scores) == 2 and {*rest} <= {*self._headings}:
                return [*scores, *(self._headings[name] for name in rest)], (worth, 1)
        return scores, ()

    def _sides(self) -> list[tuple[tuple[str, str], list[str], list[str], list[str]]]:
        """Return the possible pairs of sides: their markers, each one's columns, and ids.

        There is one for each kind of marker that the file has.
        """
        options = []
        for markers in MARKERS:
            pairs = [pair for pair in self._pairs(markers, SIDE) if not SCORE.fullmatch(pair[0])]
            seats: dict[str, list[tuple[str, str, str]]] = {}
            for stem, *two in sorted(pairs, key=_most_telling):
                seat = ("partner" if "partner" in stem else "") + "".join(re.findall(r"\d+", stem))
                letter = re.search(r"(?:_|player|p)([a-f])$", stem)
                seats.setdefault(letter[1] if letter else seat, []).append((stem, two[0], two[1]))
            if "" in seats and (len(seats) > 2 or (len(seats) == 2 and "team" in seats[""][0][0])):
                seats.pop("", None)  # a team's name, beside its players
            chosen = [alike[0] for _, alike in sorted(seats.items())]
            ids = [n for s, *two in seats.get("", [])[1:] if s.endswith("id") for n in two][:2]
            if chosen:
                self._refuse_a_third(markers, chosen[0][0])
                options.append((markers, [a for _, a, _ in chosen], [b for *_, b in chosen], ids))
        own, others = self._among(f"{PLAYER} {TEAM}")[:1], self._among(OPPONENT)[:1]
        if not options and not own and self._among(RESULT):
            return [(("1", "2"), [bout], [bout], []) for bout in self._among(BOUT)[:1]]
        return options or ([(("own", "opponent"), own, others, [])] if own and others else [])

    def _refuse_a_third(self, markers: tuple[str, str], stem: str) -> None:
        third = self._headings.get(stem.replace("_", {"2": "3", "b": "c"}.get(markers[1], "_")))
        if third and not self._hints.first:
            raise InputError(
                f"{self._file}: {excerpt(third)} may be a third side, or a partner. Name two "
                "sides, like 'job.first=[p1,p2]' 'job.second=[p3,p4]', or give each player a row."
            )

    def _pairs(
        self, markers: tuple[str, str], kind: re.Pattern[str]
    ) -> Iterator[tuple[str, str, str]]:
        return pairs_in(self._headings, markers, kind)

    def _among(self, words: str) -> list[str]:
        return [
            self._headings[word] for word in dict.fromkeys(words.split()) if word in self._headings
        ]

    def _like(self, pattern: str) -> list[str]:
        return [heading for bare, heading in self._headings.items() if re.fullmatch(pattern, bare)]

    def _dates(self) -> list[str]:
        found = self._like(DATE) or self._like(OTHER_DATE)
        return sorted(found, key=lambda heading: plain(heading) not in ("utcdate", "date"))

    def _column(self, key: str, guess: list[str]) -> list[str]:
        """Return the columns that the key names, or the guess if the key is not set."""
        if (given := getattr(self._hints, key)) is None:
            return guess
        names = [given] if isinstance(given, str) else given
        return [self._heading(key, n) for n in names if plain(n) != NONE or NONE in self._headings]

    def _heading(self, key: str, name: str) -> str:
        if plain(name) not in self._headings:
            raise InputError(
                f"job.{key}: {self._file} has no column {excerpt(name)}. It has {self._listed()}."
            )
        return self._headings[plain(name)]

    def _missing(self, name: str, words: str, keys: str) -> InputError:
        for near in difflib.get_close_matches(name, self._headings, n=1, cutoff=0.75):
            heading = excerpt(self._headings[near])
            return InputError(f"{self._file}: is the column {heading} meant as {name}? Rename it.")
        return InputError(
            f"{self._file}: no column is headed {name!r} or {words.split()[1]!r}. "
            f"Name it with {keys}. The headings: {self._listed()}."
        )

    def _listed(self) -> str:
        headings = [excerpt(heading[:25]) for heading in self._headings.values() if heading]
        return ", ".join(headings[:10]) + (" and more" if len(headings) > 10 else "")


def _most_telling(pair: tuple[str, str, str]) -> tuple[bool, bool]:
    """Return a sort key that puts a name before an id, and a player before their club."""
    return pair[0].endswith("id"), bool(re.search("team|club", pair[0]))
