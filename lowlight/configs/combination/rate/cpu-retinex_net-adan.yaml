# @package optimizer
lr: 3e-5
