# Patients leave a trial when they do badly, and never return. A registry of those who would get
# the drug has their severity at the start, with some blanks that depend on age.
# Source: written for this project.
Age -> Severity
Age, Severity, Drug -> Week4, Week12
Week4 -> Week12
Week4 -> M_Week12
dropout Week4, Week12 given Drug, Severity
missing Severity given Age

source trial: P(Age, Severity, Week4*, Week12* | do(Drug)) differs in Age, Severity
source registry: P(Age, Severity*)

query E[Week12 | do(Drug)] expect recoverable
query P(Severity) expect recoverable
