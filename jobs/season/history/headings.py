"""The headings that histories use, as `plain` spells them."""

import re
from collections.abc import Iterator, Sequence

from triptych.sdk.sheets import plain

LONGEST_HEADING = 40
PLACES = "rank place position placement pos finish finishposition finishingposition finalposition"
PLACES += " positionorder positiontext placing standing ranking rk finalrank result"
OUTCOMES = "outcome win won winner iswinner victory wl"
TIMES = "time finishtime totaltime racetime chiptime nettime milliseconds seconds strokes"
POINTS = "points score pts totalpoints totalscore finalscore vp victorypoints goals"
MATCH = "match matchid game gameid race raceid contest contestid matchno matchnum matchnumber"
MATCH += " gameno gamenumber racename racenumber raceno grandprix lobby lobbyid"
WIDER = "season year tournament tournamentid tourneyid competition league event eventid eventname"
WIDER += " session week matchday day round stage heat table board map leg cup track course"
PLAYER = "player name playername playerid driver drivername driverid athlete competitor rider"
PLAYER += " runner username user handle nickname participant contestant entrant horse userid"
TEAM = "team teamid teamname side squad"
DATE = r"(utc|match|game|race|event|contest|tourney|tournament|start|played|created|end)?"
DATE += r"(date|datetime|timestamp)(utc|played)?|(played|created|started)(at|on)|starttime"
DATE += r"|timeseconds|kickoff|gameday|datum|fecha"
OTHER_DATE = r"(?!.*(birth|born|update|modif|candi|valid|join|debut|regist|expir))(.+date|date.+)"
"""Serves where no heading is surely the match's date."""
RESULT = "result outcome winner ftr res winningteam winningside winnerteam score finalscore ft"
NEUTRAL = r"(is|stadium|venue|site|field|ground)?neutral(site|ground|venue|field|court|location)?"
BOUT = "bout fight matchup fixture pairing teams players match game"
"""A cell with both sides in it."""
TWICE = f"{POINTS} g gls r runs"
"""Headings that may stand over each side's score."""
SEASON = "season seasonid seasonname saison temporada"
SETTLING = [
    re.compile(rf"(?:team|score|goals?|g|_)*(?:{words})(?:team|score|goals?|g|_)*")
    for words in ("aet|et|ot|extratime|overtime", "pens?|penalt(?:y|ies)|pks?|so|pso|shootout")
]
"""Scores after extra time, and then of a shoot-out."""
MARKERS = [
    *(("home", away) for away in ("away", "visitor", "visiting", "road", "guest")),
    *(("white", "black"), ("1", "2"), ("a", "b"), ("one", "two"), ("first", "second")),
    *(("red", "blue"), ("r", "b"), ("left", "right"), ("h", "a")),
    *(("winner", "loser"), ("winning", "losing"), ("w", "l")),
]
_WHO = r"(?:team|side|club|player|fighter|user|model|partner|name|id|neutral|tie|p|t|s)"
SIDE = re.compile(
    rf"{_WHO}*_{_WHO}*(?<!team)(?:\d{{0,2}}|[a-f]){_WHO}*|(?:player|p)\d(?:team|side)_"
)
_TALLY = r"(?:score|goal|point|pt|run|set|game|leg|frame|final|ft|full|time|g|s)"
SCORE = re.compile(
    rf"(?=.*(?:score|goal|point|pt|run|set|game|leg|frame|g$))(?:{_WHO}|{_TALLY}|_)*"
)
OPPONENT = "opponent opp opponentname versus vs against"
STATUS = "status matchstatus gamestatus state"
STAGE = r"(match|game|season|competition|tourney)?(stage|phase|round|type)(name|number)?"
PLAY_OFF = r"(is)?(playoffs?|postseason|knockout)(game|match|round)?"
GROUP = r"(group|pool)(name)?"
OVERTIME = r"ot|overtime|extratime|decided(by|in)?|notes?|comments?|(column|unnamed)\d+"
VENUE = r"location|venue|site"
SCORE_PARTS = {"behind": ("goal", 6)}
"""A unit that adds 1 to a score, and the larger unit that goes with it, with that one's worth."""
YES = r"true|t|yes|y|x|1(?:[.,]0+)?|vrai|wahr"
NO = r"false|f|no|n|0(?:[.,]0+)?|faux|falsch"


_DATUM = re.compile(r"\d{1,4}([-/.])\d\d?\1\d{1,4}([ T].*)?|(18|19|20)\d{6}")


def is_data(cells: Sequence[str]) -> bool:
    """Return whether a row cannot be headings: it has a date, a decimal or repeated numbers."""
    bare = [cell.strip() for cell in cells]
    numbers = [cell for cell in bare if cell.isdecimal()]
    has_decimals = any(re.fullmatch(r"\d+\.\d+", cell) for cell in bare)
    is_repeated = len(numbers) > len({*numbers}) and 3 * len(numbers) > len(bare)
    return has_decimals or is_repeated or any(map(_DATUM.fullmatch, bare))


def is_among(heading: str, words: str) -> bool:
    """Return whether a heading, as `plain` spells it, is one of the space-separated words."""
    return plain(heading) in words.split()


def pairs_in(
    headings: dict[str, str], markers: tuple[str, str], kind: re.Pattern[str]
) -> Iterator[tuple[str, str, str]]:
    """Yield each pair of headings that differ only in these markers, after its stem.

    `headings` go by their plain spellings. The stem is what is left of one, with _ for its marker,
    and must match `kind`.
    """
    for bare, heading in headings.items():
        for at in re.finditer(markers[0], bare) if len(bare) <= LONGEST_HEADING else ():
            stem = f"{bare[: at.start()]}_{bare[at.end() :]}"
            other = headings.get(stem.replace("_", markers[1]))
            if other and kind.fullmatch(stem):
                yield stem, heading, other
