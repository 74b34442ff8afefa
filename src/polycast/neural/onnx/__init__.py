"""A fitted model as one ONNX graph, from values in their own units to the forecast and its bounds."""
