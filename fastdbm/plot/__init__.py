"""Pictures of results and models. Each function returns a matplotlib `Figure`."""
