_target_: triptych.jobs.grid
