"""The files of a run, and the settings that are stored in them."""
