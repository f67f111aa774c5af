# @package optimizer
lr: 0.03
