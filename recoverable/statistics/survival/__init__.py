"""Times to an event: product-limit curves, their doubly robust adjustment, and Cox's model."""
