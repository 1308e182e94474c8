"""Ray: connecting to it, scheduling tasks on actors, and launching training. It knows nothing of views."""
