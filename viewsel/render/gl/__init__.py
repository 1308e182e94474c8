"""OpenGL rendering: the colour layer on any device, and the other layers on a GPU."""
