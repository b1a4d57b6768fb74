"""`python -m rnnexport`."""

import sys

from rnnexport._cli import main

sys.exit(main())
