"""The libraries that gpfit is timed against, each computing the same float64 values."""
