# The fewest whites for every n, for p = 2 to 5, as one proof that NumPy alone checks
executor: ray
sweeps:
  - {job: grid_formula, job.p: "2,3,4,5", job.every_n: true}
