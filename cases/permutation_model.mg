# In Robins's permutation model, a blank depends on the later values, recorded or not, and on the
# past as it was recorded. Were X1 itself to decide M_X2, this would be `criss_cross`.
# Source: Robins 1997 (Statistics in Medicine 16), recalled; Nabi and Bhattacharya 2023 (PMLR 216)
# draw it with a proxy.
X1 -> X2
missing X1 given X2
missing X2 given X1*

query joint expect recoverable
query full expect recoverable
