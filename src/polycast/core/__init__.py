"""The types that carry everything, and the windows that models see."""
