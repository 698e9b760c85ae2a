"""Annotator strategies, one to a file. The file's name is the strategy's."""
