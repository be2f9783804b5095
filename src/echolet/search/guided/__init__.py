"""The guided method: Hinaut and Trouvain's stages, with statistical rules where they judge by eye."""
