"""Which task is labelled next, and by whom."""
