"""The rules of Farama's MiniGrid in JAX. `jaxtv.interop.from_minigrid` supplies the levels."""
