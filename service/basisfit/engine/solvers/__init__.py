"""The estimators. Each works on a factor alone, so its cost does not depend on the number of rows."""
