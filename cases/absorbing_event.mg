# An event stays an event. At the second visit it decides its own blanks, but the third is always
# on record. Those who are free of it at the third were free of it at the second, seen or not.
# Source: written for this project.
variable Ill1, Ill2, Ill3: no, yes
Arm -> Ill1, Ill2, Ill3
Ill1=yes => Ill2=yes => Ill3=yes
missing Ill2 given Ill2

query P(Ill2 | do(Arm)) expect recoverable
query P(Ill3 | do(Ill2=no)) expect recoverable
