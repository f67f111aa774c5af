"""The paper's tables and figures: planning their cells, running them, and reporting from their records."""
