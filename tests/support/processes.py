"""Running Casebook in a process of its own."""

import sys

CASEBOOK_COMMAND = [sys.executable, "-c", "from service.cli.main import main; main()"]
