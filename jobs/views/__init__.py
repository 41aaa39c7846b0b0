"""How each job's results are summarised, drawn, exported and checked."""
