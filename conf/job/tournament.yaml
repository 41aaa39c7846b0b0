# Who will win a tournament or a season, and which format is fair
_target_: triptych.jobs.season.tournament
