"""Ridge regression from sums that are built block by block and added across folds."""
