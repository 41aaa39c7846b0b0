_target_: triptych.jobs.replay
