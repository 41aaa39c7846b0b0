# Keys, their types and their defaults are declared in Python: `triptych run --help` lists them.
defaults:
  - _self_
  - job: null
  - executor: auto
  - experiment@_global_: null
