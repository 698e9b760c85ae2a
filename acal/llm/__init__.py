"""Asking a language model for labels, through OpenAI's chat protocol."""
