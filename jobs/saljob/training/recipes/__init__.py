"""A recipe gives the trainer a model and its loss, and says how to validate and export the result."""
