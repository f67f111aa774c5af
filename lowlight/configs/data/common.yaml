root: null
batch_size: 16  # over all ranks
crop: 96
hold_crops: 1   # steps for which each pair keeps its crop
held_out: 0.06  # the part of the pairs that a missing validation or test folder gets, in whole scenes
memory_gb: 1.0  # decoded images beyond this move to a temporary file
workers: 4      # threads that decode
