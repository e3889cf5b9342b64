"""Strategies: they propose points and read the table of trials, and never call the objective.

Only `fastdbm.EDA` and `fastdbm.Strategy` are public; the rest may change in any release.
"""
