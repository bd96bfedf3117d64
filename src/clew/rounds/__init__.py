"""`clew loop`: bounded rounds of one prompt, with no plan, on the same bench and judge as a plan's iterations."""
