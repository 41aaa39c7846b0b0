_target_: triptych.jobs.invariants
