"""One reader for each kind of trace. Each gives a Sheet in the columns of the transition log."""
