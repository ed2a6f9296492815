"""The hidden temporal ERGM: a network that rewires over epochs, behind binary observations."""
