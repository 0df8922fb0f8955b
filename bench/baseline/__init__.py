"""Tuned float64 NumPy for each workload of the race, written to be as fast as NumPy and OpenBLAS allow."""
