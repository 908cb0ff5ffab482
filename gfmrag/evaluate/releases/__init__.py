"""From the official releases of the benchmarks to datasets in the raw layout."""
