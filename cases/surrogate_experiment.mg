# Cholesterol cannot be assigned, but diet can, and it acts on the heart only through cholesterol.
# Source: written for this project, after the example of Bareinboim and Pearl in Causal Inference
# by Surrogate Experiments (2012); recalled, not taken from a figure.
Diet -> Cholesterol -> Heart
Diet <-> Cholesterol
Diet <-> Heart

source cohort: P(Diet, Cholesterol, Heart)
source experiment: P(Cholesterol, Heart | do(Diet))

query P(Heart | do(Cholesterol)) expect recoverable
