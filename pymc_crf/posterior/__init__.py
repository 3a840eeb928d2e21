"""From a result to labelled summaries."""
