"""The parts of the series reader: from bytes to cells, to columns, to a time axis."""
