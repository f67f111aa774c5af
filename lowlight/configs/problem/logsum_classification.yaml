name: logsum_classification
_target_: lowlight.studies.composite.problems.classification
file: null      # in LIBSVM's format; by default the handwritten digits that scikit-learn ships
positive: null  # the label that stands against the rest; by default the larger of two, or the digit 1
weight: null    # of the penalty; by default 1 / features
scale: 1.0
