"""The experiments that scripts/reproduce runs."""
