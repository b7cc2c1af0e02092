"""Gymnasium environments of the harvest, and the reference harvest as an expert for them."""
