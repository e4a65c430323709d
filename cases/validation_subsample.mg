# Everyone reports an exposure, with error. A subsample, drawn by report and disease, has it
# measured. The truth is a variable with blanks, and the report is one more of its effects.
# Source: written for this project.
Age -> Exposure, Disease
Exposure -> Report, Disease
Disease -> Report
missing Exposure given Report, Disease

query P(Disease | do(Exposure)) expect recoverable
query P(Report | Exposure) expect recoverable
