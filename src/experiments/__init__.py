"""What a paper needs: audits, attacks, comparisons, entropies and tables."""
