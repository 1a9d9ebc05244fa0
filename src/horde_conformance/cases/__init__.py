"""The case format: its models, the strict loader and expansion. Nothing here touches the network."""
