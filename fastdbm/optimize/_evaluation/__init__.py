"""Calling the objective: here, in compiled code, in other processes or as a program."""
