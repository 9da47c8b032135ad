"""Benchmarks of libtimewheel beside its peers. Run ``python3 -m benches --help``."""
