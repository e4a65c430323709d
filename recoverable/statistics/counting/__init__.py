"""Formulas evaluated on frequencies, for tables of classes."""
