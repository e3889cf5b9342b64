"""Pictures of results and models. Each function returns a matplotlib `Figure`."""

from fastdbm.plot._tours import ring_animation, tour

__all__ = ["ring_animation", "tour"]
