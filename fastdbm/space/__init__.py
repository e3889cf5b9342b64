"""Variables, their coding as bits, valid draws and neighbours.

A point has three forms: `params`, the user's dict; coordinates, a row of numbers in which
strategies move; and a string of bits, by which it is stored and looked up.
"""
