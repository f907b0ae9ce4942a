"""What is learnt: jobs, embeddings, model versions and predictions."""
