# Income decides who answers, except in a random subsample that is called and pressed.
# Source: written for this project, after double sampling (Hansen and Hurwitz 1946), recalled.
variable Called: no, yes
Age -> Income, M_Income, Called
Income -> M_Income unless Called=yes

query P(Income) expect recoverable
query full expect recoverable
