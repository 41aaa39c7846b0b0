_target_: triptych.jobs.season
