"""`pared serve` beside scikit-learn behind FastAPI, and with a million examples."""
