"""Array numerics that the model and the summaries share."""
