"""`python -m tosa_spec` is the `tosa-spec` command."""

import sys

from tosa_spec.cli import main

if __name__ == "__main__":
    sys.exit(main())
