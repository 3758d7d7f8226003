"""Many quick timings on inputs that nothing was tuned to. Each module lists its own in `CASES`."""
