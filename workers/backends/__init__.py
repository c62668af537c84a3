"""What computes for a model: this machine, neural networks, embeddings and endpoints."""
