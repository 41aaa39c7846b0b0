# An atlas of spaceships over all 105,625 rules of the 2011 family
executor: ray
sweeps:
  - {job: ships, job.rule: all-2011, job.seeds: 260000000}
