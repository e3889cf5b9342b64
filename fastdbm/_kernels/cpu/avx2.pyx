include "vectorised.pxi"
