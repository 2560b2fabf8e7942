"""The same work as other libraries do it, to be timed or scored beside jaxtv."""
