from fastdbm._types import Bytes, Floats, Ints, Packed

def joint_scores(
    column: Bytes, columns: Bytes, others: Ints, tables: Floats, table_of: Ints
) -> tuple[Floats, Ints]: ...
def best_triples(
    columns: Packed, both: Ints, table: Floats, alone: Floats, pair_gains: Floats
) -> tuple[Ints, Floats]: ...
