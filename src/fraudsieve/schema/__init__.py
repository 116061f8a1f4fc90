"""The roles and kinds of a log's columns, and why a column is left out."""
