# In Robins's permutation model, missingness depends on later values, recorded or not, and on the
# recorded past. Here that past is only whether X1 was seen; `permutation_model` has all of it.
# Source: Nabi and Bhattacharya 2023 (PMLR 216), Fig. 4(a).
X1 -> X2
missing X1 given X2
missing X2 given M_X1

query joint expect recoverable
query full expect recoverable
