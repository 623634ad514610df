"""`saljob train`, and the recipes of the shipped networks. Only this package needs PyTorch."""
