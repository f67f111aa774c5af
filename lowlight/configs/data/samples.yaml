# The paired folders under data.root or, without it, scikit-image's sample photos, darkened.
defaults: [synthetic, _self_]

source:
  _target_: lowlight.data.synthetic.samples_or_root
