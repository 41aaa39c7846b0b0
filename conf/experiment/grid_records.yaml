# Proved minima for p = 3 to 6: the table of results in the manual
executor: ray
job:
  time_limit: 1500
sweeps:
  - {job: grid, job.p: "3,4", job.n: "range(4,65)"}
  - {job: grid, job.p: 5, job.n: "range(5,65)"}
  - {job: grid, job.p: 6, job.n: "range(6,19)"}
