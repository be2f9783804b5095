"""Drawing plain data as charts, for a model's ``plot`` and for the report."""
