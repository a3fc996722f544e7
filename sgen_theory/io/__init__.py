"""Model files, series files and importers."""
