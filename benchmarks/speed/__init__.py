"""jtrust beside its peers. `python -m benchmarks.speed` lists the parts."""
