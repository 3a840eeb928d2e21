"""From a Community to a PyMC model."""
