"""Terminal output for the commands, and the relay of a child process's output."""
