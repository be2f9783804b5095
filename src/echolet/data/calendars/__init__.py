"""The steps, seasons and future dates of a series."""
