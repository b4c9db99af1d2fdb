"""Arrays and saved scores in; metrics, tables and reports out."""
