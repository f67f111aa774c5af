# @package optimizer
lr: 1e-5
