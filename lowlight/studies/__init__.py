"""The paper's tables, and the composite problems."""
