"""``python -m sgen_theory`` is the ``sgen`` command."""

import sys

from .cli.main import main

if __name__ == "__main__":
    sys.exit(main())
