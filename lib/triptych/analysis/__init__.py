"""Reading, querying and drawing finished runs."""
