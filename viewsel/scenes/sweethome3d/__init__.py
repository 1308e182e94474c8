"""Reader for Sweet Home 3D homes and furniture catalogues. Files are in centimetres, with +Y up.

A plan point (x, y) at height h is (x, h, y) in file coordinates, and (x, -y, h) in world coordinates.
"""
