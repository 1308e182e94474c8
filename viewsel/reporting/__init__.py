"""HTML pages: the report on one or several runs, and the user study."""
