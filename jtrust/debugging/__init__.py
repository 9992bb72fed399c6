"""Finding the smallest change to a pipeline after which ordinary training satisfies a postcondition."""
