# Queues against three scores, under uneven activity and limited capacity
job:
  players: 2400
  rounds: 100
  seasons: 10
  outcome: skill
  activity: uneven
  capacity: 100
sweeps:
  - {job: season, job.queue: "fifo,priority,rating,window"}
