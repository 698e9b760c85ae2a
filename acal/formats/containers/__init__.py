"""Kinds of file (CSV, workbook, JSON, Parquet), opened without regard to what they hold."""
