# A trial ends at blood pressure. A cohort follows pressure to stroke, and never recorded the drug.
# Source: written for this project, after the surrogate index of Athey, Chetty, Imbens and Kang.
Age, Drug -> Pressure
Age, Pressure -> Stroke
Drug <-> Pressure
missing Stroke given Age

source trial: P(Age, Pressure | do(Drug)) differs in Age
source cohort: P(Age, Pressure, Stroke*)

query P(Stroke | do(Drug)) expect recoverable
query P(Stroke | Drug) expect not recoverable
