"""What a report says of the grid jobs and their columns."""

PUZZLE = (
    "On a black grid, how few cells can be whitened so that no run of p blacks is left in a row, a "
    "column or a diagonal?"
)
HEADINGS = {
    "cols": "columns",
    "min_white": "fewest found",
    "lower_bound": "at least",
    "grids": "ways",
    "classes": "different ways",
}
COLUMNS = {
    "p": "the length of the forbidden run of blacks",
    "min_white": "the whites of the best grid found",
    "lower_bound": "no grid has fewer whites",
    "proved": "whether the best grid meets the lower bound",
    "grids": "how many grids have the fewest whites",
    "classes": "how many of those differ even after rotation and reflection",
    "method": "what found the answer; highs and core are general solvers",
    "puzzle": "what is forbidden, and on which board",
    "from n": "the first size of this residue that the formula is stated for",
    "whites needed": "on an n x n board; a range where the bounds do not meet",
}
