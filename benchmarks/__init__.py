"""Speed, memory and quality, each beside a peer or a target. docs/performance.md has the commands."""

import os

# Before NumPy loads: everything here is timed on one thread.
for library in ("OMP", "OPENBLAS", "MKL"):
    os.environ[f"{library}_NUM_THREADS"] = "1"
