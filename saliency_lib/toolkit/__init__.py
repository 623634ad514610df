"""What the methods share: the photo, its regions, their features, and graphs over them."""
