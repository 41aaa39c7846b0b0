# Which of the 105,625 rules of the 2011 family have a still life
executor: ray
job:
  rule: all-2011
  symmetry: [cube]
  freedom: 290
  conflicts: 30000
sweeps:
  - {job: figures}
