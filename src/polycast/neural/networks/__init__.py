"""One file for each network. Shapes: B windows, N variables, L look-back, H horizon, D width."""
