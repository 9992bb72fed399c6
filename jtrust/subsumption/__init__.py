"""Training a strong model that keeps the rows a trusted model gets right."""
