options:
  priority: {enum: [low, high]}
