"""The paper's four classical baselines, written from their formulas: LIME, NPE, DeHz and LR3M."""
