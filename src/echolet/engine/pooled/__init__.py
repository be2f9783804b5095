"""Tasks whose rows are statistics of whole sequences, or labelled steps."""
