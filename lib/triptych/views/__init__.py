"""How results are put into words, tables and charts. Jobs get these through the SDK."""
