"""Real engines, clients and file systems on loopback, for the demo, the tests and the benchmarks."""
