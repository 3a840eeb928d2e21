"""From a model to a checked, self-contained result."""
