# The UEFA Champions League, as it has been played since 2024-25.
# Seeds 1 to 9 are the first pot. Clubs of one country are not kept apart.
entrants: 36
draws: 0.25
home: 60
goals: 3.2
stages:
  - kind: league
    pots: 4
    tiebreaks: [difference, scored, away_scored, wins]
  - kind: bracket
    name: knockout
    names: [play-offs, round of 16, quarter-finals, semi-finals, final]
    legs: [2, 2, 2, 2, 1]
    draw: [1/2, bye, 15/16, 17/18, 7/8, bye, 9/10, 23/24, 3/4, bye, 13/14, 19/20, 5/6, bye, 11/12, 21/22,
           1/2, bye, 15/16, 17/18, 7/8, bye, 9/10, 23/24, 3/4, bye, 13/14, 19/20, 5/6, bye, 11/12, 21/22]
