"""The layers of the networks, apart from how they are trained."""
