"""Multiple imputation from the m-graph itself. `imputations.py` shows the design."""
