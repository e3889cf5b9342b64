"""Optimise bit strings with Boltzmann machines."""
