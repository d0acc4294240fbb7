"""The subcommands of `smarthome`.

Each module here has `register(app: typer.Typer)`. All of them are loaded for every run, so a module
imports what is slow to load inside its command.
"""
