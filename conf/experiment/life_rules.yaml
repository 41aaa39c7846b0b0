# The 2011 rule and two of Bays' at three densities, with populations and a census
job:
  soups: 200
  series: true
  census: true
sweeps:
  - {job: life, job.rule: "3/4/4/4,4555,5766", job.density: "10,20,30"}
