"""One module per command. The command line and the Python API call the same functions.

Each takes a `Job` and optional `Workers`, which several jobs can share; without them it starts its own.
"""
