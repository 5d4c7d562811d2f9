"""Running commands inside the boundary that the policy draws."""
