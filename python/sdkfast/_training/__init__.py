"""What joins a corpus to `transformers`: tokenizers, collators, `Trainer` and metrics."""
