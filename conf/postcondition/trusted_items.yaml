# Trusted items are always part of the postcondition. This adds nothing to them.
name: trusted_items
