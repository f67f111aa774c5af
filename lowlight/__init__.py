"""Low-light image enhancement: Retinex-Net, trained with STNAdam and its rivals."""
