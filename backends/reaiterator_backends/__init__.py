"""The built-in backends. They register as any plugin does, and import only the contract."""
