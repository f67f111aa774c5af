# @package optimizer
lr: 0.01
