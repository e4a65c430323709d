"""The one way to fit a regression."""
