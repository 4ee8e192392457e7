"""Arrays in, arrays out: sample → expansion → whitened rows → factor → solution → figures.

Shapes are written with these letters: g groups (the stack axis, 1 for a single fit), p terms, n rows.
The engine solves in a working basis W with coefficients c, and reports in the requested basis H with θ = Tc.
"""
