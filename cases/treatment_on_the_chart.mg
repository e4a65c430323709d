# The doctor treats on what the chart shows, and a lab value decides whether it is taken. Its law is
# lost, but the chart, with a blank as one more value, closes the back door.
# Source: written for this project.
Lab -> Outcome, M_Lab
Lab* -> Drug -> Outcome

query P(Outcome | do(Drug)) expect recoverable
query P(Lab) expect not recoverable
