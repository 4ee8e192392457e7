"""What callers send to basisfit and what they get back, as Pydantic models."""
