_target_: lowlight.classical.npe.NPE
