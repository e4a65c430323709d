# A trial's patients are younger than those who would get the drug, and the effect varies with age.
# Source: written for this project, as the simplest kind of transport that Pearl and Bareinboim
# study in External Validity (2014); recalled, not taken from a figure.
Age -> Drug, Recovery
Drug -> Recovery
Drug <-> Recovery    # outside the trial, doctors choose by what is not recorded

source trial: P(Age, Recovery | do(Drug)) differs in Age
source registry: P(Age)

query P(Recovery | do(Drug)) expect recoverable
query P(Recovery | Drug) expect not recoverable
