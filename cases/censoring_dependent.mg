# The old are lost sooner and die sooner, so the curves must be adjusted for age. The stage is
# more often blank for those who died early, which the data show.
# Source: written for this project.
Age -> Stage
Age, Stage -> Drug, Years
Drug -> Years
censored Years when Status=0 given Age, Drug
missing Stage given Age, Years*

query P(Years <= 5) expect recoverable
query P(Years <= 5 | do(Drug)) expect recoverable
query E[min(Years, 5) | do(Drug), Age >= 65] expect recoverable
