# @package optimizer
lr: 0.1
