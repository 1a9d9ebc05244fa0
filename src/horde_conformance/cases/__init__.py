"""Case files, from YAML to typed steps. Nothing here touches the network."""
