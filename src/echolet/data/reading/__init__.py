"""Finding the table, the dates and the missing values in a file."""
