"""Training, in PyTorch: the models, a recipe for each, and the loop that follows a recipe."""
