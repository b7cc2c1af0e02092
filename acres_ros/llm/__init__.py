"""The language-model client, and tools that a model can call."""
