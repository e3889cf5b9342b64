from fastdbm._checks import one_of


def require(device: str) -> None:
    one_of("device", device, ("cpu",))
