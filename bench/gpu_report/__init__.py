"""The GPU report: checks, ceilings and timings of one card. docs/gpu-report.md describes it."""
