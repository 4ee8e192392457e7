"""One operation for each route: a request and its table in, a response out."""
