# A trial in which people are lost by chance, or when it ends. Kaplan and Meier's curves are valid.
# Source: written for this project.
Arm -> Years
censored Years when Status=0

query P(Years | do(Arm)) expect recoverable
query P(Years <= 5, Status=2 | do(Arm)) expect recoverable
query median[Years | do(Arm)] expect recoverable
