# STNAdam-SGD, tuned for Retinex+.
defaults: [stnadam_sgd, _self_]

lr: 0.6
