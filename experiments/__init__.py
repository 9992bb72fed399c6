"""The `jtrust` command and its Hydra entry points."""
