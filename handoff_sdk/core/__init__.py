"""The product's vocabulary: packets, listings, money and the marketplace protocol. No store, no network."""
