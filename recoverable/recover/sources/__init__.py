"""Formulas from several sources: `plans` splits the query, and `within` searches one source."""
