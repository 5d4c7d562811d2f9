"""Model providers behind one protocol, and their prices."""
