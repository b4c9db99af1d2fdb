"""One index for each data set layout."""
