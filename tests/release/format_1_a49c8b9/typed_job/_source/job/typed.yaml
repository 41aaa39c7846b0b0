_target_: __main__
