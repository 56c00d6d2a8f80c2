cores: all
keep-going: true
rerun-incomplete: true
# Jobs are alike, so there is nothing for the default solver to gain.
scheduler: greedy
