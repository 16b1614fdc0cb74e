"""Our speed beside what researchers use now. docs/performance.md has the results."""
