"""Strategies: they propose strings and are told scores, and never call the objective.

Only `fastdbm.EDA` is public; the rest may change in any release.
"""
