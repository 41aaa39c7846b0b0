# 3D Life: find a still life, an oscillator or a ship with a SAT solver, or show that there is none
_target_: triptych.jobs.life.figures
