# All 105,625 rules of the 2011 family, ranked by how much a census may find
executor: ray
sweeps:
  - {job: life, job.rule: all-2011, job.soups: 8, job.size: 25, job.steps: 100}
