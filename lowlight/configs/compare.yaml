defaults:
  - _self_
  - problem: logsum_classification
  - study: race

run_dir: runs/compare-${study.name}
seed: 0
