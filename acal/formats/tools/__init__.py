"""Layouts that a tool or a publisher fixes. Each module has a `TOOL`, and is found by itself."""
