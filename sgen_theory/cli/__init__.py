"""The ``sgen`` command: arguments in, text out."""
