# The 1999 question, p = 4, for n from 4 to 16, with every optimal grid counted
sweeps:
  - {job: grid, job.p: 4, job.n: "range(4,17)", job.count: true}
