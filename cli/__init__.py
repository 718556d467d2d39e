"""The `kbars` command: each subcommand parses, calls one run and prints."""
