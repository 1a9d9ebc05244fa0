"""Examples for generated cases. An example is an overlay, just as a written case's `send` is."""
