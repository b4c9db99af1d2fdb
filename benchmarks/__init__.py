"""Each stage timed beside a baseline, in one run. See docs/performance.md."""
