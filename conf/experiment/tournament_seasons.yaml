# Seasons under the specified rules, with the plain queue and the priority queue
job:
  players: 240
  rounds: 50
  seasons: 8
  history: true
sweeps:
  - {job: season, job.queue: "fifo,priority"}
