# The frail are lost sooner and die sooner, and nobody measured frailty. Only bounds remain.
# Source: written for this project.
latent Frailty

Arm, Frailty -> Years
censored Years when Status=0 given Frailty

query P(Years <= 5 | do(Arm)) expect not recoverable
query median[Years | do(Arm)] expect not recoverable
