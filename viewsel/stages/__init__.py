"""The stages of a run. Each has a driver module and, where Ray workers take part, a worker module."""
