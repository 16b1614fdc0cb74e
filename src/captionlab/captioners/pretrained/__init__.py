"""Any transformers image-to-text model, as a captioner."""
