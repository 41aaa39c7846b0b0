_target_: probe
