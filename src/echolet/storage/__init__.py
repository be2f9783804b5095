"""The saved form, its checks and its migrations."""
