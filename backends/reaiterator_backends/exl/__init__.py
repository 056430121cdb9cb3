"""exllama and exllamav2: our decode loop over their forward pass and cache."""
