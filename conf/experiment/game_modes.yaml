# How fast scores find true skill in each mode, with random and with balanced teams
job:
  players: 2400
  rounds: 100
  seasons: 10
  outcome: skill
  activity: uneven
sweeps:
  - {job: season, job.mode: solo}
  - {job: season, job.mode: "duo,squad,teams", job.teams: "random,balanced"}
