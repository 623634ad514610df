"""What workers do. Only they import these modules, which keeps Numba and OpenCV off the driver."""
