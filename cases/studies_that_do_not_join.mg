# As short_trial_long_cohort, but the trial never recorded age, on which the drug's effect and the
# harm of pressure may both depend. `check` names the measurement that would join the two.
# Source: written for this project.
Age, Drug -> Pressure
Age, Pressure -> Stroke
Drug <-> Pressure

source trial: P(Pressure | do(Drug))
source cohort: P(Age, Pressure, Stroke)

query P(Stroke | do(Drug)) expect not recoverable
query P(Pressure | do(Drug)) expect recoverable
