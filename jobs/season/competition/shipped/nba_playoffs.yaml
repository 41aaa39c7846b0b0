# The NBA's play-offs, after the play-in games. Each team needs a `conference` and a `seed`.
# Number the seeds from 1 to 16 by record, and the Finals' home court is right too.
entrants: 16
home: 70
stages:
  - kind: bracket
    name: play-offs
    names: [first round, conference semi-finals, conference finals, finals]
    best_of: 7
    courts: 2-2-1-1-1
    draw: [1A, 8A, 4A, 5A, 3A, 6A, 2A, 7A,
           1B, 8B, 4B, 5B, 3B, 6B, 2B, 7B]
