"""Selection of the final set of views from the candidates of all rooms."""
