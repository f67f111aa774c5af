_target_: lowlight.classical.dehz.DeHz
