"""The compiled loops of the engines that use the Kalman likelihood."""
