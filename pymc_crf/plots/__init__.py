"""From summaries to figures."""
