"""A project's settings, questions, pool and answers, as plain typed values."""
