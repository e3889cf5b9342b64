# Raise it whenever a method's state or steps change: checkpoints trust it to tell.
__version__ = "0.1.0"
