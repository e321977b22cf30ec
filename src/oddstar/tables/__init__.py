"""Reading and writing tables with one row for each star."""
