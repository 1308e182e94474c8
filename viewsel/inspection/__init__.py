"""Pages and console summaries that show how viewsel parsed the scenes and the examples."""
