# 3D Life: find spaceships for many rules at once, and say which rules can have none
_target_: triptych.jobs.life.ships
