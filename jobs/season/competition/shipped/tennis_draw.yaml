# A knockout whose draw is known. List the entrants from its top line to its bottom one,
# with a row named `bye` for each empty line.
stages:
  - kind: bracket
    name: draw
    draw: listed
