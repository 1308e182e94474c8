"""Procedural meshes, from which the `shapes*.yaml` files compose shapes. Lengths are in centimetres."""
