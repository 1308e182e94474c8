"""What `viewsel learn` and `viewsel suggest` compute, without Ray."""
