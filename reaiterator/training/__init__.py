"""Teaching a model the writer's voice: rows for other trainers, and a LoRA of our own."""
