"""What a sweep is asked for. It loads neither JAX nor pandas."""
