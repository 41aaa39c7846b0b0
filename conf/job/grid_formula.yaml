# The grid puzzle for every n at once: a formula, and its proof
_target_: triptych.jobs.grid.formula
