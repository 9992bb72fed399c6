"""Hydra configs. `docs/configuration.md` explains every option."""
