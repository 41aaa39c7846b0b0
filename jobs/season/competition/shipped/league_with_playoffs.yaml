# A league like England's Championship up to 2025-26. Two go up, and the next four play for a third place.
draws: 0.3
home: 55
goals: 2.5
prizes: {promoted: 3}
relegated: 3
stages:
  - kind: league
    legs: 2
    tiebreaks: [difference, scored, mini_league, wins]
  - kind: bracket
    name: play-offs
    from: 3-6
    legs: [2, 1]
