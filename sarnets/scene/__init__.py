"""From a file to located boxes: products, radiometry, windows, screening and merging."""
