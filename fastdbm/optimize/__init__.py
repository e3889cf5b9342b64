"""Running a search: counting, caching and stopping. Its public names are those in `fastdbm`."""
