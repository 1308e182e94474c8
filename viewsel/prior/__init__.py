"""The prior: fitting, storage and lookup of the statistics of the example frames."""
