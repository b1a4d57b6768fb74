"""Mutable values under run-time control flow, for the front ends that interpret a model.

A front end runs the model's code on these values. This package gives meaning to in-place writes,
lists and optional values, and builds the branches, loops and state that carry them.
"""
