"""`maxcosine bench`: the product beside nn.LSTM, and ONNX Runtime beside torch, each on the same pairs."""
