"""A table of experiments, which people edit in a spreadsheet and `suggest` extends."""
