"""The self-training methods and their criteria."""
