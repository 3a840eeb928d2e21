"""Timings and simulation studies. Run each from the repository root with ``python -m``."""
