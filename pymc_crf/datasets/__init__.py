"""Example tables. Each loader returns a Community, whose ``frame`` is its DataFrame."""

from .blackstork import load_blackstork
from .four_species import load_four_species
from .simulated import simulate_zosterops
from .zosterops import load_zosterops

__all__ = ["load_blackstork", "load_four_species", "load_zosterops", "simulate_zosterops"]
