# Those who never smoked are not asked whether they smoke. Nobody smokes without ever having done
# so, which leaves the effect of making them smoke unknown.
# Source: written for this project.
skipped Smokes=no when Ever=no
Ever, Smokes -> Cough

query P(Cough | do(Smokes=no)) expect recoverable
query P(Cough | do(Smokes=yes)) expect not recoverable
