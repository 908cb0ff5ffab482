"""Source code, configuration and logs."""
