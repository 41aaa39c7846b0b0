# A little of each job
sweeps:
  - {job: grid, job.p: 4, job.n: "range(7,12)", job.count: true}
  - {job: life, job.rule: "4555,5766", job.soups: 500, job.series: true, job.census: true}
  - {job: season, job.queue: "fifo,rating", job.outcome: skill, job.activity: uneven,
     job.capacity: 50, job.seasons: 4}
