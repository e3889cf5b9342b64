"""Strategies: they propose points and read the table of trials, and never call the objective.

Only `fastdbm.EDA` is public; the rest may change in any release.
"""
