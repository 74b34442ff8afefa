"""The HTML page and the notebook plots. A chart is a plain Plotly dict that both of them draw."""
