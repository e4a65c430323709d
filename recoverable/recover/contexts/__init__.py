"""The search for formulas that rely on forced values, on ties or on columns as recorded."""
