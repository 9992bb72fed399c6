"""What users call: input checks, progress, and results in their own terms."""
