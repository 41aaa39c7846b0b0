_target_: triptych.jobs.life
