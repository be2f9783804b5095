"""A fitted model as one step of plain arithmetic, and that step as C or ONNX."""
