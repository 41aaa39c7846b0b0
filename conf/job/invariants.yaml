# 3D Life: search until a still life, an oscillator or a spaceship turns up
_target_: triptych.jobs.life.invariants
