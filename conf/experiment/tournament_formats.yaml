# Which format finds the best of 32 entrants, over ten fields with slightly wrong ratings
job:
  players: 32
  spread: 150
  deviation: 50
  repeats: 20000
sweeps:
  - {job: tournament, seed: "range(10)", job.format: "knockout,double_knockout,groups", job.seeding: "rating,random"}
  - {job: tournament, seed: "range(10)", job.format: knockout, job.best_of: 3}
  - {job: tournament, seed: "range(10)", job.format: "swiss,lobbies", job.rounds: "5,10"}
  - {job: tournament, seed: "range(10)", job.format: round_robin}
