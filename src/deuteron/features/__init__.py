"""One folder for each feature. `deuteron.registry` lists them."""
