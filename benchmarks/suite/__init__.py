"""The inputs of the benchmark: what each is, and how it is made."""
