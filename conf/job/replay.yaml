# Ratings from a real history of matches
_target_: triptych.jobs.season.replay
