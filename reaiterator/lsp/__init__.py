"""The language server: a front end whose buffer is a document in the writer's own editor."""
