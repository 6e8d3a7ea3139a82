"""The output folder: its manifest, its Hugging Face files, and how it comes to appear whole."""
