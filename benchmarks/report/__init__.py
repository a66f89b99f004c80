"""What is made of the results: tables, charts and comparisons."""
