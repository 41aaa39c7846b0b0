"""The fields of a roster, as it is read and as it is exported."""

COURSE_FIELDS = ("name", "level", "spicy_index", "games", "wins", "losses", "in_queue")
RATING_FIELDS = ("elo", "mu", "sigma", "skill")
