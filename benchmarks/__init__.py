"""Each module regenerates its tables in docs/benchmarks."""
