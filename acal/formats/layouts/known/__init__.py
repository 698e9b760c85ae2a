"""Layouts that a tool or a publisher fixes. Each module has a `LAYOUT`, and is found by itself."""
