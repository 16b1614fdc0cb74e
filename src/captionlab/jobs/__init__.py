"""One job for each arrow from sources to tables. Each names what it reads and writes, and does the work."""
