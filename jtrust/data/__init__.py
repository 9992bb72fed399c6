"""From files and frames to arrays."""
