"""Times basisfit beside its peers, in one run, and checks that the answers agree. See docs/performance.md."""
