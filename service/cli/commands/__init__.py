"""Define one subcommand in each module. The CLI imports a module on demand and runs its `command` attribute.

A command function's docstring is its `--help` text, and its first parameter is the `--data` directory.
"""
