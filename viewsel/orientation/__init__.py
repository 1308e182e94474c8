"""Object orientation estimation, trained on rendered images."""
