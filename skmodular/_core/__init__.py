"""What every family stands on. Nothing here imports the rest of the package."""
