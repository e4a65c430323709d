"""What a query can be at least and at most, where the data give no one value."""
