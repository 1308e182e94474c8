"""Fitting generated rooms to the examples: their types, their size and the frequency of each class."""
