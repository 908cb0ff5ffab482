"""An open index, and the steps that `Index` delegates to."""
