"""Hydra configuration: from `key=value` overrides and `conf/` to a validated `Job`."""
