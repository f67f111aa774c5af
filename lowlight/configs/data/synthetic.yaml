# Pairs made by darkening the well-lit photos under data.root.
source:
  _target_: lowlight.data.synthetic.darkened_photos
  root: ${data.root}
  exposures: 4   # pairs from each photo
  max_side: 600  # larger photos are shrunk
  camera:
    _target_: lowlight.data.synthetic.Camera
    min_stops: 4.0
    max_stops: 6.0
    full_well: 20000.0
    read_noise: 3.0
