"""What every layer shares: errors, limits, exact numbers, precision, records, files."""
