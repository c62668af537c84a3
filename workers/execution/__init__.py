"""From a wish for predictions to stored batches, here or on a worker."""
